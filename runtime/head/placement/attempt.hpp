// One try at placing a job: for each program offer the hosts, map, check, rank and bind.
#pragma once

#include <span>

#include "runtime/head/placement/placement.hpp"

namespace muster::placement {

/// Without company the error is a refusal for the user; otherwise its cause is what the job waits for.
Result<Placement> attempt_placement(mca::Registry& registry, std::span<const Node> nodes,
                                    const protocol::PlacementRequest& request, Company company);

}  // namespace muster::placement
