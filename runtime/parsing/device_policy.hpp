// The words that ask for devices: --gpus-per-rank, and in --map-by gpu, ppr:N:gpu and PRRTE's device=.
#pragma once

#include "framework/mca/registry.hpp"
#include "runtime/parsing/placement_options.hpp"
#include "runtime/protocol/placement_request.hpp"

namespace muster::parsing {

/// Takes those words out of the options, and leaves a mapping that spreads the ranks over the hosts. Throws a usage
/// error.
protocol::DeviceRequest take_devices(PlacementOptions& options, mca::Registry& registry);

}  // namespace muster::parsing
