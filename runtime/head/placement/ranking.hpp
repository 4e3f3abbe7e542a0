// The order in which seated ranks are numbered: --rank-by.
#pragma once

#include <span>
#include <vector>

#include "runtime/protocol/placement_request.hpp"

namespace muster::placement {

/// Sorts the seats, with their hardware threads, into the order of their ranks.
void rank_mapping(Mapping& mapping, protocol::RankBy order, std::span<const MapHost> hosts);

}  // namespace muster::placement
