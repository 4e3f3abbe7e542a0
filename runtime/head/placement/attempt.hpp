// One try at placing a job: for each program offer the hosts, map, check, rank and bind.
#pragma once

#include <span>

#include "framework/mca/registry.hpp"
#include "runtime/head/placement/node.hpp"
#include "runtime/head/placement/placement.hpp"
#include "runtime/protocol/placement_request.hpp"

namespace muster::placement {

/// Thrown where a mapper turns out to need a topology that some node has yet to tell.
struct TopologyUnknown {};

/// Without company the error is a refusal for the user; otherwise its cause is what the job waits for.
Result<Placement> attempt_placement(mca::Registry& registry, std::span<const Node> nodes,
                                    const protocol::PlacementRequest& request, Company company);

}  // namespace muster::placement
