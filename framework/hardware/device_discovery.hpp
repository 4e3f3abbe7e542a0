// From PCI functions, the drivers' files and an inherited list to the devices that a host deals out.
#pragma once

#include <muster/environment.hpp>

#include "framework/hardware/devices.hpp"
#include "framework/hardware/pci.hpp"

namespace muster {

struct DeviceSources {
  std::vector<PciFunction> functions;
  /// The operating system's number for each logical hardware thread.
  std::vector<std::uint32_t> cpus;
  /// What stands before the paths of the kernel's files. Nothing for a machine that is only described.
  std::optional<std::string> root;
  /// What a rank would inherit.
  Environment environment;
};

/// Only one vendor's GPUs are given to jobs: the vendor of which the host has most. That keeps a display adapter out.
Devices find_devices(DeviceSources sources);

}  // namespace muster
