// Hydra's kind of binding: its words, and the CPUs that they give each rank of a host.
#pragma once

#include "framework/hardware/topology.hpp"
#include "runtime/protocol/placement_request.hpp"

namespace muster::placement {

/// Whether no other launcher has this --bind-to: rr, user:0,1 or core:2.
bool is_only_a_cycle(std::string_view bind_to);
/// Whether it is OBJECT or OBJECT:N.
bool counts_objects(std::string_view text);

/// Nothing for `none`. An empty `map_by` is the same as `bind_to`. Throws a usage error.
std::optional<protocol::BindingCycle> parse_cycle(const std::string& bind_to, const std::string& map_by);

/// The logical hardware threads of the local ranks from `first` on. They are of the `free` part, unless that would give
/// the ranks fewer. Throws a usage error if the host lacks them.
std::vector<IdSet> follow_cycle(const protocol::BindingCycle& cycle, const NumberedTopology& topology,
                                const Topology& free, std::uint32_t first, std::uint32_t ranks);

}  // namespace muster::placement
