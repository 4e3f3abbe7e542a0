// TCP ports for the ranks' own servers, and the addresses at which other hosts find them.
#pragma once

#include <cstdint>
#include <muster/descriptor.hpp>
#include <muster/id_set.hpp>
#include <muster/loop.hpp>
#include <string>
#include <vector>

namespace muster {

/// While it lasts, no other Muster on this host reserves the port, of whichever user. The port itself stays unbound.
struct ReservedPort {
  std::uint16_t number = 0;
  Descriptor lock;
};

/// Reserves a free port from below the range that Linux hands out. `random` says where to start looking. Throws if
/// there is none.
ReservedPort reserve_port(std::uint32_t random);

/// This host's addresses but for loopback, the IPv4 ones first.
std::vector<std::string> outward_addresses();

/// Takes connections to the port, and resets them, so that it is free again as soon as the handle is dropped.
[[nodiscard]] Handle answer_trials(Loop& loop, std::uint16_t port);

/// The positions of those names or addresses at which the port takes a connection. It asks DNS and waits for seconds,
/// so offload it.
IdSet answering_among(const std::vector<std::string>& candidates, std::uint16_t port);

}  // namespace muster
