// A job while its programs are placed one after another.
#pragma once

#include <deque>
#include <span>

#include "runtime/head/placement/binder.hpp"
#include "runtime/head/placement/node.hpp"
#include "runtime/head/placement/placement.hpp"

namespace muster::placement {

struct PartialPlacement {
  struct OnNode {
    std::uint32_t ranks = 0;
    const HostBindings* bindings = nullptr;
    /// By local rank, up to the last rank that has devices.
    std::vector<RankDevices> devices;
    GpuHolds gpus;
  };

  std::span<const Node> nodes;
  Occupancy occupancy;
  /// One for each of `nodes`.
  std::vector<OnNode> on_node;
  std::vector<std::uint32_t> position_of_rank;
  /// Owns what OnNode::bindings points to.
  std::deque<HostBindings> binding_store;
  std::vector<std::string> warnings;
  std::uint64_t memory_per_rank = 0;
  bool has_all_hosts = true;
};

/// Fills in the placement's nodes, reservations and map. Like hosts get one pattern of bindings.
void complete_placement(PartialPlacement&& partial, Placement& placement);

}  // namespace muster::placement
