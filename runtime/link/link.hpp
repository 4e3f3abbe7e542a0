// A connection on which both ends have proved the key.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <muster/connection.hpp>
#include <muster/loop.hpp>
#include <muster/regions.hpp>
#include <string>

#include "framework/toolbox/lifetime.hpp"
#include "runtime/link/seal.hpp"

namespace muster::link {

class LinkRegions;

/// Order holds within a lane. Control overtakes what waits in the bulk lane, but never a message that has begun to
/// leave, so cut large data into pieces.
enum class Lane : std::uint8_t { control, bulk };

/// Dropping a link closes it at once, and may be done from inside its handlers. No handler is called from inside one
/// of its members.
class Link {
 public:
  /// Of a header and a payload together. A longer message closes the link.
  static constexpr std::size_t largest_message = Connection::largest_message - Seal::overhead;

  struct Handlers {
    std::function<void(BytesView header, Buffer payload)> on_message;
    /// Nothing waits to be sent any more. Not called for a send() that left no backlog. Optional.
    Callback on_drained;
    std::function<void(const Error& why)> on_closed;
    /// What came by send_clear(), which anyone on the wire can forge. Without this handler it closes the link.
    std::function<void(BytesView header, Buffer payload)> on_clear_message;
    /// Takes the place of on_message, for a receiver that can use a payload in a spool.
    std::function<void(BytesView header, Payload payload)> on_payload;
  };

  /// Made by the switchboard. What arrives is kept until start().
  Link(Loop& loop, std::unique_ptr<Connection> connection, const Seal& seal, std::string transport);
  ~Link();

  /// Starts delivery, or replaces the handlers.
  void start(Handlers handlers);
  /// The header travels sealed, the payload in the clear and without a copy.
  void send(Bytes header, Buffer payload = {}, Lane lane = Lane::control);
  /// For application data: nothing is sealed. It keeps its order with the lane's other messages.
  void send_clear(Bytes header, Buffer payload = {}, Lane lane = Lane::control);
  /// The transport's own regions where it has them and can register the memory. Otherwise they are emulated in the bulk
  /// lane, so expose() does not throw.
  Regions& regions();
  /// Has large payloads arrive in spools, where the transport can do so. `spools` must outlive the link.
  void use_spools(const Spools& spools);

  std::size_t backlog() const;
  /// Grows whenever bytes arrive: a sign of life.
  std::uint64_t bytes_received() const;
  /// The name of the component that carries it.
  const std::string& transport() const { return transport_; }
  /// Null if the connection has no such extension, or has closed.
  template <class Extension>
  Extension* extension() {
    return connection_ ? connection_->extension<Extension>() : nullptr;
  }
  /// The peer's address on that transport, if this end has dialled.
  std::string dialled;

 private:
  void enqueue(Frame frame, Lane lane);
  void transmit(Frame frame);
  bool takes_bulk() const;
  void drained();

  void arrive(Result<Payload> arrival);
  void catch_up();
  void deliver(Result<Payload> arrival);
  void dispatch(Frame frame);
  void close(const Error& why);

  Loop& loop_;
  std::unique_ptr<Connection> connection_;  ///< null once closed
  Seal seal_;
  std::string transport_;
  std::shared_ptr<const Handlers> handlers_;
  std::uint64_t received_in_all_ = 0;

  /// Not yet sealed, so that the counter follows the order on the wire.
  std::list<Frame> bulk_;
  std::size_t bulk_bytes_ = 0;

  /// The messages, and perhaps the close, that came before start().
  std::list<Result<Payload>> early_;
  Handle catching_up_;

  std::unique_ptr<LinkRegions> regions_;
  Lifetime lifetime_;
};

}  // namespace muster::link
