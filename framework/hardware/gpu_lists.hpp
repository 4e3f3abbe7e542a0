// The variables that list which GPUs a process may use: CUDA_VISIBLE_DEVICES and its kin.
#pragma once

#include <muster/environment.hpp>

#include "framework/hardware/devices.hpp"

namespace muster {

struct GpuList {
  std::string variable;
  /// Each once, and only up to the first that the vendor's runtime would stop at.
  std::vector<std::string> names;
  /// Its numbers are those of Intel's tiles, and nothing tells which GPU has which.
  bool counts_tiles = false;
};

/// What the environment leaves of that vendor's GPUs. Nothing if it does not restrict them.
std::optional<GpuList> gpu_list(GpuVendor vendor, const Environment& environment);

/// Those of its variables that gpu_list() reads.
Environment gpu_lists_in(const Environment& environment);
/// Puts those in the place of the environment's own.
void override_gpu_lists(Environment& environment, const Environment& lists);

}  // namespace muster
