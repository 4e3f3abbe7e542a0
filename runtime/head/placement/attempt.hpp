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

/// Whether the job would go where it does if the hosts that it leaves empty were not there.
bool takes_first_hosts(mca::Registry& registry, const protocol::PlacementRequest& request);

/// Where further hosts are to be had, an attempt fails rather than give one more ranks than it has slots and CPUs for.
enum class Offered : std::uint8_t { all, first_few };

/// Without company the error is a refusal for the user; otherwise its cause is what the job waits for.
Result<Placement> attempt_placement(mca::Registry& registry, std::span<const Node> nodes,
                                    const protocol::PlacementRequest& request, Company company,
                                    Offered offered = Offered::all);

}  // namespace muster::placement
