// Makes links: listens on every transport, races a peer's addresses, and runs the handshake.
#pragma once

#include <cstdint>
#include <memory>
#include <muster/transport.hpp>
#include <optional>
#include <vector>

#include "framework/mca/registry.hpp"
#include "runtime/link/contact.hpp"
#include "runtime/link/handshake.hpp"
#include "runtime/link/link.hpp"

namespace muster::link {

class Reception;

/// Opens no transport until it is first used, so that a job on one host needs no network.
class Switchboard {
 public:
  /// Called only for the one connection that the dialer has chosen, with the dialer's greeting.
  using AcceptHandler = std::function<void(std::unique_ptr<Link> link, BytesView greeting)>;
  using DialHandler = std::function<void(Result<std::unique_ptr<Link>>)>;

  Switchboard(mca::Registry& registry, Bytes key, AcceptHandler on_accept);
  ~Switchboard();

  /// Starts listening, if it has not, and from then on answers dialers that ask for `own_id`. Throws if no
  /// transport is left, or if its parameters are wrong.
  const Contact& listen(std::uint32_t own_id);
  /// Starts listening before the id is known; callers are asked to call again until listen(). A failure is not
  /// reported.
  void listen_early();
  /// Empty while it does not listen.
  const Contact& contact() const { return contact_; }
  /// Answers on a connection that this end opens itself: a launch agent's streams. It waits as long as the handle
  /// lives, and does nothing if that transport is not included. Its id is that of listen(), and 0 before that.
  [[nodiscard]] Handle answer_on(const Address& address);

  /// Tries the transports that both ends have in falling priority, and each one's addresses at once. Only a peer with
  /// the key, this protocol version and that id is taken. Calls back once, from the loop, within `deadline`; an
  /// error names what each address answered. The greeting travels sealed, and is at most `largest_greeting` long.
  [[nodiscard]] Handle dial(const Contact& contact, std::uint32_t peer_id, Bytes greeting, Duration deadline,
                            DialHandler on_done);

 private:
  /// Returns a warning if no transport can listen, where a tunnel may still do.
  std::string open_listeners();

  mca::Registry& registry_;
  Bytes key_;
  AcceptHandler on_accept_;
  std::optional<std::uint32_t> own_id_;
  Contact contact_;
  std::unique_ptr<Reception> reception_;
  std::vector<std::unique_ptr<Listener>> listeners_;
  Lifetime lifetime_;
};

}  // namespace muster::link
