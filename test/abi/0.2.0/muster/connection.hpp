// Ordered, reliable messages to one peer.
#pragma once

#include <cstdint>
#include <muster/bytes.hpp>
#include <muster/error.hpp>
#include <muster/interface.hpp>

namespace muster {

/// Dropping a connection closes it at once, and may be done from inside any of its handlers. No handler is
/// called from inside one of its members.
class Connection : public Interface {
 public:
  static constexpr std::size_t largest_message = std::size_t{1} << 30;

  struct Handlers {
    /// One whole message: the `head` and the `body` of the peer's send(), joined.
    std::function<void(Buffer message)> on_message;
    /// The backlog has fallen to zero. Not called for a send() that left no backlog. Optional.
    Callback on_drained;
    /// The peer has closed, or the connection has failed. Every earlier message has been delivered, and no handler is
    /// called after this one. After an orderly close, give `why` the kind Error::Kind::closed_by_peer: the death of a
    /// daemon is then confirmed sooner.
    std::function<void(const Error& why)> on_closed;
  };

  /// Starts delivery, or replaces the handlers.
  virtual void start(Handlers handlers) = 0;
  /// Queues one message. The body is held, not copied, until it has been sent. Does nothing once closed.
  virtual void send(Bytes head, Buffer body) = 0;
  /// The bytes that are queued and have not been sent yet.
  virtual std::size_t backlog() const = 0;
  /// A count that grows whenever bytes arrive, also in the middle of a message.
  virtual std::uint64_t bytes_received() const = 0;
  /// A longer message closes the connection before memory is taken for it. The limit starts as `largest_message`.
  virtual void limit_messages(std::size_t bytes) = 0;
};

}  // namespace muster
