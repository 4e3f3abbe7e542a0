// The transport framework: connections between hosts. Chosen per link. Stable.
#pragma once

#include <muster/component.hpp>
#include <string>
#include <vector>

namespace muster {

/// Dropping it stops listening.
class Listener : public Interface {
 public:
  /// What a peer may pass to connect(), best first. Peers race them, and the handshake picks the right one.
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
