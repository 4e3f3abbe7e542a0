// This host's CPUs and devices, within what this process may use.
#pragma once

#include <muster/bytes.hpp>
#include <muster/id_set.hpp>
#include <muster/interface.hpp>
#include <vector>

#include "framework/hardware/devices.hpp"
#include "framework/mca/registry.hpp"

namespace muster {

class Hardware : public Interface {
 public:
  /// The operating system's numbers of each core's CPUs, in logical order. Quick: it does without hwloc.
  virtual const std::vector<IdSet>& cores() = 0;
  /// The encoded topology, the same bytes on hosts that are alike. Loads hwloc.
  virtual Bytes topology() = 0;
  /// All of the host, devices included, in version 2 of hwloc's XML. It loads hwloc's plugins with their drivers, takes
  /// long and changes the environment, so offload it. `components` is its HWLOC_COMPONENTS, or empty.
  virtual Bytes whole_topology(const std::string& components) = 0;
  /// `lists` has lists of GPUs that take the place of the inherited ones. A GPU that has hung may block it, so offload
  /// it.
  virtual Devices devices(const Environment& lists) = 0;
  /// The operating system's numbers for logical hardware threads of that topology. Where hwloc's variables put
  /// another machine in this one's place, CPUs that are not really there are left out, here and in cores().
  virtual IdSet cpus_of(const IdSet& pus) = 0;
};

std::unique_ptr<Hardware> local_hardware(mca::Registry& registry);

/// What Hardware::topology() gives on the host that an hwloc XML file or synthetic string describes.
Bytes described_topology(mca::Registry& registry, const std::string& file_or_synthetic);
/// What Hardware::devices() gives on such a host, if a rank would inherit that environment.
Devices described_devices(mca::Registry& registry, const std::string& file_or_synthetic, Environment environment);

}  // namespace muster
