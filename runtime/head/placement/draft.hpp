// A job while its programs are placed one after another.
#pragma once

#include <deque>
#include <span>

#include "runtime/head/placement/binder.hpp"
#include "runtime/head/placement/node.hpp"
#include "runtime/head/placement/placement.hpp"

namespace muster::placement {

struct Draft {
  struct OnNode {
    std::uint32_t ranks = 0;
    const Claims* claims = nullptr;
    /// By local rank, up to the last that has any.
    std::vector<RankDevices> devices;
    GpuHolds gpus;
  };

  std::span<const Node> nodes;
  Company company;
  /// By the nodes' positions in the pool.
  std::vector<OnNode> on_node;
  std::vector<std::uint32_t> position_of_rank;
  std::deque<Claims> claims;
  std::vector<std::string> warnings;
  std::uint64_t memory_per_rank = 0;
  bool has_all_hosts = true;
};

/// Fills in the placement's nodes, shares and map. Like hosts get one pattern of bindings.
void finish(Draft&& draft, Placement& placement);

}  // namespace muster::placement
