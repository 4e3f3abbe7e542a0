// A host's PCI functions, as hwloc shows them.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <muster/id_set.hpp>
#include <string>
#include <vector>

namespace muster {

struct PciFunction {
  /// What the operating system or a vendor's library calls it: "renderD128", "nvml0", "mlx5_0", "ib0".
  struct Name {
    enum class Kind : std::uint8_t { gpu, verbs, interface, other };
    Kind kind = Kind::other;
    std::string text;
    /// As a list of visible devices would spell it, if hwloc has it.
    std::string uuid;
    /// It is a verbs device that has no active port.
    bool is_down = false;
    /// Its first active port, or else 1.
    std::uint32_t port = 1;
  };

  std::string address;
  std::uint16_t vendor = 0;
  std::uint16_t model = 0;
  /// The PCI class.
  std::uint16_t kind = 0;
  /// The operating system's numbers of the CPUs that are nearest to it.
  IdSet cpus;
  /// The bridges and other objects above it, from the root down.
  std::vector<std::uint64_t> path;
  std::vector<Name> names;
};

inline std::string pci_address(std::uint64_t domain, std::uint64_t bus, std::uint64_t slot, std::uint64_t function) {
  return fmt::format("{:04x}:{:02x}:{:02x}.{}", domain, bus, slot, function);
}

/// Compares numbers that are written as text, and so also PCI addresses, whose domain may have a fifth digit.
inline bool in_numeric_order(const std::string& one, const std::string& other) {
  return one.size() != other.size() ? one.size() < other.size() : one < other;
}

}  // namespace muster
