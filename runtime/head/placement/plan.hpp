// A placement as people and scripts read it: --dry-run, --display-map and --report-bindings.
#pragma once

#include <string>

#include "runtime/head/placement/pool.hpp"

namespace muster::placement {

/// Each host's packages, cores and devices with the ranks on them, like hosts folded together. Needs the topologies.
std::string draw(const Pool& pool, const Placement& placement);

/// The document that `--dry-run --json` prints.
std::string to_json(const Pool& pool, const Placement& placement, std::size_t launch_message_bytes);

}  // namespace muster::placement
