// From a rank's spawn to the job that the head is asked for. A spawned job is its parent's in all that the spawn does
// not name.
#pragma once

#include "framework/os/offload.hpp"
#include "runtime/head/job.hpp"

namespace muster::head {

/// Without its placement. Throws if the spawn makes no sense.
client::Submit spawned_request(const Job& parent, const pmi_call::Spawn& spawn);

/// Gives the encoded PlacementRequest. It may block only if it has a path, which is then a rankfile or a list of hosts
/// that counts from the directory of the rank that spawns.
BlockingWork spawned_placement(const Job& parent, const pmi_call::Spawn& spawn);

}  // namespace muster::head
