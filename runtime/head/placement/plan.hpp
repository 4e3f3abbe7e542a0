// The facts of a placement that a client shows for --dry-run and --display-map.
#pragma once

#include "runtime/head/placement/pool.hpp"
#include "runtime/protocol/client.hpp"

namespace muster::placement {

/// Leaves the ticket and the size of the launch message to the caller.
protocol::client::Plan plan_of(const Pool& pool, const Placement& placement);

}  // namespace muster::placement
