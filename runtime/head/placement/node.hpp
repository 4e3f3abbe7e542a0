// A host of the pool, and what jobs hold of it.
#pragma once

#include <cstdint>
#include <memory>
#include <muster/ras.hpp>
#include <muster/rmaps.hpp>

namespace muster::placement {

struct Node {
  std::uint32_t number = 0;
  Host host;
  /// 0 and null until the host has told.
  std::uint32_t cores = 0;
  std::shared_ptr<const Topology> topology;

  std::uint32_t busy = 0;
  /// The hardware threads of the cores that jobs are bound to.
  IdSet held;
  /// The ranks of the job that left its binding to the daemon. If they are as many as the cores, they hold them all.
  std::uint32_t ranks_by_default = 0;

  bool has_slot_for_each_core() const { return host.slots == 0 && !host.slots_are_limit; }
  std::uint32_t slots() const { return has_slot_for_each_core() ? cores : host.slots; }
  std::uint32_t free_slots() const { return slots() > busy ? slots() - busy : 0; }
  /// Needs the topology.
  const IdSet& held_pus() const { return ranks_by_default == cores ? topology->at(Level::host)[0] : held; }
};

}  // namespace muster::placement
