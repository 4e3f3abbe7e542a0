// Moves the ranks of some hosts of a placement to others, and leaves the rest as it is.
#pragma once

#include "runtime/head/placement/pool.hpp"

namespace muster::placement {

/// Places only the ranks of one of the placement's hosts. They go on the first node that the request may use, that is
/// not `barred`, and that has room for them now.
std::optional<Placement> place_on_spare(mca::Registry& registry, const Pool& pool,
                                        const protocol::PlacementRequest& request, const Placement& placement,
                                        std::uint32_t host, const IdSet& barred);

/// `spares` has what place_on_spare() gave, by host. Every rank keeps its number.
Placement with_spares(Placement placement, const std::map<std::uint32_t, Placement>& spares);

}  // namespace muster::placement
