// The words that ask for devices: --gpus-per-rank, and in --map-by gpu, ppr:N:gpu and PRRTE's device=.
#pragma once

#include "runtime/head/placement/request.hpp"

namespace muster::placement {

/// Takes those words out of the options, and leaves a mapping that spreads the ranks over the hosts. Throws a usage
/// error.
protocol::DeviceRequest take_devices(Options& options, mca::Registry& registry);

}  // namespace muster::placement
