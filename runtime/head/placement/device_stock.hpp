// The devices of one host that a program can have, and their dealing to its ranks there.
//
// A mapper only says how many ranks each host gets, within the room that the stock leaves. So devices go with any
// mapping, a plugin's too.
#pragma once

#include <functional>
#include <span>

#include "runtime/head/placement/node.hpp"
#include "runtime/protocol/placement_request.hpp"

namespace muster::placement {

/// The devices that one rank gets together.
struct DeviceGroup {
  RankDevices devices;
  /// The hardware threads beside the devices.
  IdSet near;
  /// The part of `near` that is not set aside for the host's other devices.
  IdSet share;
  /// How many ranks hold the group already, and how many more may.
  std::uint32_t load = 0;
  std::uint32_t room = 0;
};

class DeviceStock {
 public:
  /// The node must have reported its topology and devices. `lists` narrow down its GPUs, and `holds` are those of other
  /// jobs and earlier programs.
  DeviceStock(const protocol::DeviceRequest& request, const Node& node, const Environment& lists,
              const GpuHolds& holds);

  /// The most ranks that the devices take.
  std::uint32_t room() const { return ranks_with(protocol::DeviceRequest::any_number); }
  /// The ranks that the devices get when there is no -n.
  std::uint32_t default_count() const { return ranks_with(request_.is_shared_by_any() ? 1 : request_.ranks_each); }
  bool has_devices() const { return count_ > 0; }
  /// "4 GPUs (from CUDA_VISIBLE_DEVICES)".
  std::string describe() const;

  /// A group for each rank; `ranks` must not exceed room(). A group that `suits` rejects is passed over if the other
  /// groups are enough.
  std::vector<const DeviceGroup*> deal(std::uint32_t ranks,
                                       const std::function<bool(const DeviceGroup&)>& suits = {}) const;
  /// The same for ranks that are bound already. Each gets a group beside its CPUs if one is left.
  std::vector<const DeviceGroup*> deal_beside(std::span<const Binding> bindings) const;

 private:
  std::uint32_t ranks_with(std::uint32_t most_each) const;
  std::vector<DeviceGroup> singles(const Node& node, const Environment& lists, const GpuHolds& holds);
  void form_groups(const std::vector<DeviceGroup>& singles);

  const protocol::DeviceRequest& request_;
  /// How many devices the program may use, whether or not they are free.
  std::uint32_t count_ = 0;
  std::string origin_;
  std::vector<DeviceGroup> groups_;
};

/// "GPU", "fast network card" or "device".
std::string_view device_word(const protocol::DeviceRequest& request);

}  // namespace muster::placement
