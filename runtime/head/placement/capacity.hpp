// How many of a program's ranks each host may have.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/head/placement/binder.hpp"
#include "runtime/head/placement/candidates.hpp"
#include "runtime/head/placement/device_stock.hpp"
#include "runtime/head/placement/placement.hpp"

namespace muster::placement {

/// What the counts of slots and the devices allow on one host. CPUs may allow less.
struct HostCapacity {
  const Node* node = nullptr;
  const AvailableCpus* available = nullptr;
  /// Null unless the program asks for devices.
  const DeviceStock* stock = nullptr;
  /// The host gets no rank, because of NOLOCAL or because it has no slots at all.
  bool barred = false;
  /// The ranks that the host gets without -n, and the most that it may get.
  std::uint32_t slots = 0;
  std::uint32_t limit = MapHost::unlimited;
  /// The entry of a host list that sets the limit, if any, and whether by its max_slots rather than its slots.
  const Host* limited_by = nullptr;
  bool by_max_slots = false;
  /// The memory that a rank needs, if the host's memory sets the limit. Otherwise 0.
  std::uint64_t limiting_memory = 0;
  /// What is left of the slots that the user or a scheduler gave. More ranks than that oversubscribe the host.
  std::uint32_t granted = MapHost::unlimited;

  /// The limit, or less if the CPUs run out first.
  std::uint32_t room() const { return std::min(limit, available->exclusive ? available->total_room : limit); }
};

/// `placed` are the job's ranks on that node so far.
HostCapacity capacity_of(const protocol::ProgramRequest& program, const Candidate& candidate, const Node& node,
                         const AvailableCpus& available, const DeviceStock* stock, std::uint32_t placed,
                         Occupancy occupancy);
/// Lowers a capacity to the ranks that the host has free memory for.
void limit_by_memory(HostCapacity& capacity, const protocol::ProgramRequest& program, std::uint64_t per_rank,
                     std::uint32_t placed, Occupancy occupancy);

}  // namespace muster::placement
