// Hydra's kind of binding: the CPUs that a BindingCycle gives each rank of a host.
#pragma once

#include "framework/hardware/topology.hpp"
#include "runtime/protocol/placement_request.hpp"

namespace muster::placement {

/// The logical hardware threads of the local ranks from `first` on. They are taken from the `free` part of the host,
/// unless that would give the ranks fewer threads in all. Throws a usage error if the host lacks what the cycle names.
std::vector<IdSet> follow_cycle(const protocol::BindingCycle& cycle, const NumberedTopology& topology,
                                const Topology& free, std::uint32_t first, std::uint32_t ranks);

}  // namespace muster::placement
