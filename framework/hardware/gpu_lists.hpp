// The variables that list which GPUs a process may use: CUDA_VISIBLE_DEVICES and its kin.
#pragma once

#include <muster/environment.hpp>

#include "framework/hardware/devices.hpp"

namespace muster {

struct GpuList {
  std::string variable;
  /// Each name once. The list ends before the first entry at which the vendor's runtime would stop reading.
  std::vector<std::string> names;
  /// Its numbers are those of Intel's tiles, and nothing tells which GPU has which.
  bool counts_tiles = false;
};

/// The GPUs of that vendor that the environment allows. Nothing if it does not restrict them.
std::optional<GpuList> gpu_list(GpuVendor vendor, const Environment& environment);

/// The environment's variables that gpu_list() reads.
Environment gpu_lists_in(const Environment& environment);
/// Puts `lists`, from gpu_lists_in(), in the place of the environment's own lists.
void override_gpu_lists(Environment& environment, const Environment& lists);

}  // namespace muster
