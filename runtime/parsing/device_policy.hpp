// The words that ask for devices: --gpus-per-rank, and in --map-by gpu, ppr:N:gpu and PRRTE's device=.
#pragma once

#include "framework/mca/registry.hpp"
#include "runtime/parsing/placement_options.hpp"
#include "runtime/protocol/placement_request.hpp"

namespace muster::parsing {

/// Takes the words for devices out of `options.map_by`. A mapping by devices becomes one by slot. Throws a usage
/// error.
protocol::DeviceRequest take_devices(PlacementOptions& options, mca::Registry& registry);

}  // namespace muster::parsing
