// A host of the pool, and what jobs hold of it.
#pragma once

#include <cstdint>
#include <memory>
#include <muster/ras.hpp>

#include "framework/hardware/devices.hpp"
#include "framework/hardware/topology.hpp"
#include "framework/job/binding_table.hpp"
#include "runtime/head/placement/gpu_holds.hpp"

namespace muster::placement {

struct Node {
  std::uint32_t number = 0;
  /// It rises along the pool's nodes, and does not change when an earlier node leaves.
  std::uint32_t serial = 0;
  Host host;
  /// 0 and null until the host has reported them.
  std::uint32_t cores = 0;
  std::shared_ptr<const NumberedTopology> topology;
  std::shared_ptr<const Devices> devices;
  /// In bytes. 0 where it was not asked for.
  std::uint64_t memory = 0;
  /// Whether the head runs on it.
  bool is_own = false;

  /// The jobs that are placed here, even if all their ranks here are lost.
  std::uint32_t jobs = 0;
  /// The slots that their ranks hold.
  std::uint32_t busy = 0;
  std::uint64_t held_memory = 0;
  /// The hardware threads of the cores that jobs are bound to.
  IdSet held;
  /// How many ranks the job has here that leaves its binding to the daemon. There is at most one such job.
  std::uint32_t ranks_by_default = 0;
  /// The local ranks of that job that are lost, and so hold their cores no more.
  IdSet lost_by_default;
  IdSet node_ranks;
  GpuHolds gpus;

  bool has_slot_for_each_core() const { return host.slots == 0 && !host.slots_are_limit; }
  std::uint32_t slots() const { return has_slot_for_each_core() ? cores : host.slots; }
  std::uint32_t free_slots() const { return slots() > busy ? slots() - busy : 0; }
  /// `held`, with the cores of the job that is bound by default. Needs the topology.
  IdSet held_pus() const {
    IdSet pus = held;
    for (std::uint32_t local = 0; local < ranks_by_default; ++local) {
      if (!lost_by_default.contains(local))
        pus.insert(default_binding(topology->at(Level::core), ranks_by_default, local));
    }
    return pus;
  }
  /// The lowest `count` consecutive node ranks that are free.
  IdSet::Range free_node_ranks(std::uint32_t count) const {
    std::uint32_t first = 0;
    for (const IdSet::Range taken : node_ranks.ranges()) {
      if (taken.first - first >= count) break;
      first = taken.end;
    }
    return {first, first + count};
  }
};

}  // namespace muster::placement
