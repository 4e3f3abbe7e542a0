// The answering side of links. It holds the connections that have not proved the key, and bounds them.
#pragma once

#include <list>
#include <optional>

#include "framework/mca/registry.hpp"
#include "runtime/link/handshake.hpp"
#include "runtime/link/link.hpp"

namespace muster::link {

class Reception {
 public:
  using AcceptHandler = std::function<void(std::unique_ptr<Link> link, BytesView greeting)>;

  /// Callers that have sent no hello. One more displaces the oldest, so silent callers cannot lock a real one out.
  static constexpr std::size_t most_unanswered = 256;
  /// Callers that have had a reply. Their dialers may have sent the greeting already, so none is displaced: one more
  /// is asked to call again.
  static constexpr std::size_t most_answered = 1024;

  /// Until it has an id, callers are asked to call again.
  Reception(mca::Registry& registry, Bytes key, std::optional<std::uint32_t> own_id, AcceptHandler on_accept);
  void set_id(std::uint32_t own_id) { own_id_ = own_id; }

  /// Gives the caller transport_base_handshake_timeout to prove the key.
  void admit(std::unique_ptr<Connection> connection, const std::string& transport);
  /// As admit(), but with no deadline.
  void await(std::unique_ptr<Connection> connection, const std::string& transport);

 private:
  struct Caller {
    std::unique_ptr<Connection> connection;
    std::string transport;
    Handle deadline;
    /// Set once the caller has had a reply.
    std::optional<Result<Seal>> seal;
  };
  using CallerIterator = std::list<Caller>::iterator;

  void hear_hello(CallerIterator caller, BytesView hello);
  void hear_greeting(CallerIterator caller, const Buffer& wire);
  void drop(CallerIterator caller, const std::string& reason, BytesView notice = {});

  mca::Registry& registry_;
  Bytes key_;
  std::optional<std::uint32_t> own_id_;
  AcceptHandler on_accept_;
  /// Oldest first.
  std::list<Caller> unanswered_;
  std::list<Caller> answered_;
};

}  // namespace muster::link
