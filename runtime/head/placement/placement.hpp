// Where a job's ranks go, and what they hold there.
#pragma once

#include <vector>

#include "framework/hardware/devices.hpp"
#include "framework/job/rank_map.hpp"
#include "runtime/head/placement/gpu_holds.hpp"

namespace muster::placement {

/// What one job holds of a node.
struct Reservation {
  std::uint32_t node = 0;
  std::uint32_t ranks = 0;
  /// The hardware threads of the cores that its ranks are bound to.
  IdSet pus;
  /// The job leaves its binding here to the daemon.
  bool by_default = false;
  /// Its ranks' numbers among those of all jobs on the node.
  IdSet::Range node_ranks{};
  /// By local rank. Empty if no rank has devices.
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
  std::vector<Reservation> reservations;
  std::vector<std::string> warnings;
};

/// Whose slots and cores a placement has to leave alone.
enum class Occupancy : std::uint8_t {
  /// Nobody's: the job is placed as if no other ran.
  idle,
  other_jobs,
  /// The job is spawned. Its parent may be waiting for it, so it does not wait for slots that are no limit.
  parent_job,
};

}  // namespace muster::placement
