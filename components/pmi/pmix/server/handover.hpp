// How the clients that the daemon hands over reach libpmix.
#pragma once

#include <cstdint>

namespace muster::pmix {

/// Call this before libpmix starts. libpmix will then have no port, and will accept only the clients that are handed
/// over.
void replace_port_by_handover();

/// For a libpmix that keeps its port: starts threads that copy the bytes between each such client and that port.
void forward_clients_to(std::uint16_t port);

}  // namespace muster::pmix
