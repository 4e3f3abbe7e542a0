// The words of Hydra's --bind-to and --map-by, which together give a BindingCycle.
#pragma once

#include <optional>
#include <string>

#include "runtime/protocol/placement_request.hpp"

namespace muster::parsing {

/// Whether no other launcher has this --bind-to: rr, user:0,1 or core:2.
bool is_only_a_cycle(std::string_view bind_to);
/// Whether it is OBJECT or OBJECT:N.
bool counts_objects(std::string_view text);

/// Nothing for `none`. An empty `map_by` is the same as `bind_to`. Throws a usage error.
std::optional<protocol::BindingCycle> parse_cycle(const std::string& bind_to, const std::string& map_by);

}  // namespace muster::parsing
