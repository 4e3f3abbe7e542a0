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

/// A host deals one vendor's GPUs: of those that it has most of, so that a display's does not come among them.
Devices find_devices(DeviceSources sources);

}  // namespace muster
