// How the clients that the daemon hands over reach libpmix.
#pragma once

#include <cstdint>

namespace muster::pmix {

/// Call it before libpmix starts. It will then have no port, and will accept these clients in its place.
void replace_port_by_handover();

/// Starts threads that pass their bytes on to libpmix's port, and back.
void forward_clients_to(std::uint16_t port);

}  // namespace muster::pmix
