// The hosts that daemons are started on.
#pragma once

#include <muster/ras.hpp>

#include "framework/mca/registry.hpp"
#include "runtime/protocol/placement_request.hpp"

namespace muster::placement {

/// A scheduler's allocation if there is one, or else the hosts that the request names, or else this host.
std::vector<Host> allocate(mca::Registry& registry, const protocol::PlacementRequest& request);

/// "slurm-12" inside a scheduler's job, and otherwise empty.
std::string scheduler_job(mca::Registry& registry);

/// The usage error for a host that a request names and an allocation or a DVM lacks.
Error not_among(const Host& host, const std::vector<Host>& hosts);

}  // namespace muster::placement
