// What muster_support_hwloc.so offers. It alone links hwloc, so a launch that names no hardware never loads hwloc.
#pragma once

#include <muster/bytes.hpp>
#include <muster/error.hpp>
#include <muster/rmaps.hpp>
#include <string>
#include <vector>

#include "framework/hardware/pci.hpp"

namespace muster {

struct Discovery {
  Topology topology;
  /// The operating system's number for each logical hardware thread.
  std::vector<std::uint32_t> cpus;
};

struct HwlocSupport {
  /// This host within those CPUs, or what HWLOC_SYNTHETIC or HWLOC_XMLFILE put in its place.
  Result<Discovery> (*discover_host)(const IdSet& allowed);
  Result<Discovery> (*read)(const std::string& file_or_synthetic);
  /// See Hardware::whole_topology().
  Result<Bytes> (*export_host)();
  /// The PCI functions in a file that read() accepts, or for an empty name those of the host that discover_host() sees.
  Result<std::vector<PciFunction>> (*list_pci)(const std::string& file);
};

}  // namespace muster
