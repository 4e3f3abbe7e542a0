// A host's GPUs and fast network cards, in the form in which they are given to jobs.
#pragma once

#include <cstdint>
#include <muster/id_set.hpp>
#include <optional>
#include <string>
#include <vector>

namespace muster {

enum class GpuVendor : std::uint8_t { nvidia, amd, intel };

struct Device {
  /// A GPU's entry in its vendor's list of visible devices, such as "2" or "MIG-...". A card's name, such as "mlx5_0".
  std::string name;
  /// What hwloc calls it, such as "cuda2" or "ib0".
  std::vector<std::string> other_names;
  /// "0000:06:00.0". Empty for a GPU that is known only from an inherited list.
  std::string address;
  /// The logical hardware threads that are nearest to it. Empty if that is not known, or if none of them may be used.
  IdSet pus;
  /// A GPU's nearest card, by its position.
  std::optional<std::uint32_t> nic;
  /// The port of a card that is a verbs device. 0 for a card that is a network interface.
  std::uint32_t port = 0;

  const std::string& label() const { return address.empty() ? name : address; }
};

/// Holds no serial number or UUID, unless an inherited list has them, so that hosts that are alike encode to the same
/// bytes.
struct Devices {
  GpuVendor vendor = GpuVendor::nvidia;
  /// Both are in PCI order.
  std::vector<Device> gpus;
  std::vector<Device> nics;
  /// For messages: "from CUDA_VISIBLE_DEVICES", or why none could be found. Empty if they are simply the host's.
  std::string origin;
  /// See GpuList.
  bool counts_tiles = false;
};

/// What one rank has, by positions in its host's Devices.
struct RankDevices {
  std::vector<std::uint32_t> gpus;
  std::optional<std::uint32_t> nic;
};

}  // namespace muster
