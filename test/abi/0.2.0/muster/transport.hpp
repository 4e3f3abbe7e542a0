// The transport framework: connections between hosts. Chosen per link.
//
// The contract suite enforces the rules below. Both ends are in one process, and dial the listener's first address. A
// transport without a listener is given two pipes, as the address "IN,OUT".
// - No handler is called from inside send(), after on_closed, or once the connection is dropped.
// - connect() calls back once, and from the loop.
// - Messages of any size, empty ones too, arrive whole and in order, both ways at once, and count in bytes_received().
// - A burst of small messages arrives whole and in order.
// - What the peer does not take counts in backlog(); once it has left, on_drained is called and the bodies are let go.
// - All that had left arrives before on_closed, which gives a cause; a send() after that queues nothing.
// - Sending to a peer that has gone leads to on_closed.
// - A message over the limit closes both ends, and the limit may change between any two messages.
// - A connection may be dropped inside its handlers.
// - start() inside a handler replaces the handlers from the next message on.
// - One component keeps 64 connections apart.
// - A connect to a malformed address, or to a listener that was dropped, fails with a cause.
// - A connect whose handle is dropped never calls back, and does not hinder the next.
// - It carries Muster's handshake; writes to a region land before its notice, and one that does not fit throws.
// - A region that was revoked is not written to, and hears no notice.
// - A region cannot be written to through another connection.
#pragma once

#include <muster/component.hpp>
#include <string>
#include <vector>

namespace muster {

/// Dropping a listener closes it.
class Listener : public Interface {
 public:
  /// What a peer may pass to connect(), best first. Peers try them in parallel, and Muster's handshake rejects one that
  /// leads to another process.
  virtual std::vector<std::string> addresses() const = 0;
};

/// A transport moves bytes and no more: proving the key, sealing, deadlines and liveness are Muster's part. On a new
/// connection the dialer sends one small message and the other end answers with one, before anything else is sent.
class Transport : public Component {
 public:
  static constexpr const char* framework = "transport";
  static constexpr std::uint32_t framework_version = 1;

  using AcceptHandler = std::function<void(std::unique_ptr<Connection>)>;
  using ConnectHandler = std::function<void(Result<std::unique_ptr<Connection>>)>;

  /// Returns null if the transport has no addresses of its own, and throws if it cannot listen. The handler is called
  /// from the loop, and may drop the listener. Connections outlive their listener, but not the component.
  virtual std::unique_ptr<Listener> listen(AcceptHandler on_accept) = 0;
  /// Calls back once, from the loop, unless the handle is dropped first. Any failure goes to the handler.
  [[nodiscard]] virtual Handle connect(const std::string& address, ConnectHandler on_done) = 0;
};

}  // namespace muster
