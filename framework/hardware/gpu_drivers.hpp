// What the kernel's drivers tell of their GPUs in /proc, /sys and /dev. No device is opened, since opening a GPU wakes
// it.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace muster {

struct DriverGpu {
  std::string address;
  /// As a list of visible devices would spell it. Empty if the driver gives none.
  std::string uuid;
};

// These give the GPUs that this process may open, in the order in which the vendor's runtime numbers them. A device
// cgroup or a container hides the others, and so changes the numbers. Nothing if the driver tells of no GPU at all.
// `root` stands before each path.

/// The numbers are those of CUDA_DEVICE_ORDER=PCI_BUS_ID.
std::optional<std::vector<DriverGpu>> nvidia_gpus(const std::string& root);
/// The partitions of one GPU have the same address.
std::optional<std::vector<DriverGpu>> amd_gpus(const std::string& root);

bool may_open(const std::string& device_file);

}  // namespace muster
