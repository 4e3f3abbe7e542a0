// Where a job's ranks go, and what they hold there.
#pragma once

#include <vector>

#include "framework/hardware/devices.hpp"
#include "framework/job/rank_map.hpp"
#include "runtime/head/placement/gpu_holds.hpp"

namespace muster::placement {

/// What one job holds of a node.
struct Share {
  std::uint32_t node = 0;
  std::uint32_t ranks = 0;
  IdSet pus;
  bool by_default = false;
  /// Its ranks' numbers among those of all jobs on the node.
  IdSet::Range node_ranks{};
  /// By local rank. Empty if none has any.
  std::vector<RankDevices> devices;
  GpuHolds gpus;
  std::uint64_t memory_per_rank = 0;
};

struct Placement {
  /// The nodes that have ranks. The map numbers them from 0, in this order.
  IdSet nodes;
  RankMap map;
  /// For each program: its ranks, and the CPUs a rank if PE=N asked for them, or else 0.
  std::vector<std::uint32_t> program_sizes;
  std::vector<std::uint32_t> cpus_per_rank;
  /// For each of the nodes, in their order.
  std::vector<Share> shares;
  std::vector<std::string> warnings;
};

/// Whose slots and cores a placement has to leave alone.
enum class Company : std::uint8_t {
  none,  ///< as if no job ran
  other_jobs,
  parent,  ///< a spawned job's, which waits for it: where slots are no limit, the job fits at once
};

}  // namespace muster::placement
