// The order in which seated ranks are numbered: --rank-by.
#pragma once

#include <span>
#include <vector>

#include "runtime/protocol/placement_request.hpp"

namespace muster::placement {

/// Sorts the seats into the order of their ranks, in linear time.
void rank_seats(std::vector<Seat>& seats, protocol::RankBy order, std::span<const MapHost> hosts);

}  // namespace muster::placement
