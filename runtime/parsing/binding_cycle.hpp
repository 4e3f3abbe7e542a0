// The words of Hydra's --bind-to and --map-by, which together give a BindingCycle.
#pragma once

#include <optional>
#include <string>

#include "runtime/protocol/placement_request.hpp"

namespace muster::parsing {

/// Whether only Hydra has this value of --bind-to, such as rr, user:0,1 or core:2.
bool is_hydra_binding(std::string_view bind_to);
/// Whether the text is OBJECT or OBJECT:N.
bool is_object_count(std::string_view text);

/// Nothing for `none`. An empty `map_by` stands for the value of `bind_to`. Throws a usage error.
std::optional<protocol::BindingCycle> parse_cycle(const std::string& bind_to, const std::string& map_by);

}  // namespace muster::parsing
