// Makes links: listens on every transport, races a peer's addresses, and runs the handshake.
#pragma once

#include <cstdint>
#include <memory>

#include "framework/mca/registry.hpp"
#include "runtime/link/contact.hpp"
#include "runtime/link/link.hpp"

namespace muster::link {

inline constexpr std::size_t key_size = 32;

/// Opens no transport until it is first used, so that a job on one host needs no network.
class Switchboard {
 public:
  /// Called only for the one connection that the dialer has settled on, with the dialer's greeting.
  using AcceptHandler = std::function<void(std::unique_ptr<Link> link, BytesView greeting)>;
  using DialHandler = std::function<void(Result<std::unique_ptr<Link>>)>;

  Switchboard(mca::Registry& registry, Bytes key, AcceptHandler on_accept);
  ~Switchboard();

  /// Starts listening, if it has not, and from then on answers dialers that ask for `own_id`.
  const Contact& listen(std::uint32_t own_id);
  /// Answers on a connection that this end opens itself: a launch agent's streams. It waits as long as the handle
  /// lives, and does nothing if that transport is not included.
  [[nodiscard]] Handle answer_on(const Address& address);

  /// Tries the transports that both ends have in falling priority, and each one's addresses at once. Only a peer with
  /// the key, this protocol version and that id is taken. Calls back once, from the loop, within `deadline`; an
  /// error names what each address answered.
  [[nodiscard]] Handle dial(const Contact& contact, std::uint32_t peer_id, Bytes greeting, Duration deadline,
                            DialHandler on_done);
};

}  // namespace muster::link
