#include "runtime/head/placement/capacity.hpp"

#include <algorithm>

namespace muster::placement {

namespace {

std::uint32_t left_of(std::uint32_t all, std::uint32_t used) { return all - std::min(all, used); }

/// The slots of a host that has one for each CPU.
std::uint32_t cpu_slots(const protocol::ProgramRequest& program, const Node& node) {
  if (!program.map.hwthread_cpus || !node.topology) return node.cores;
  return static_cast<std::uint32_t>(node.topology->at(Level::hwthread).size());
}

void limit_by_slots(HostCapacity& capacity, const Host& host, std::uint32_t used, bool oversubscribe) {
  const auto lower = [&](std::uint32_t count, bool is_max) {
    if (left_of(count, used) >= capacity.limit) return;
    capacity.limit = left_of(count, used);
    capacity.limited_by = &host;
    capacity.by_max_slots = is_max;
  };
  if (host.slots_are_limit) capacity.granted = std::min(capacity.granted, left_of(host.slots, used));
  if (host.slots_are_limit && !oversubscribe) lower(host.slots, false);
  if (host.max_slots > 0) lower(host.max_slots, true);
}

/// Without -n the ranks fill the devices, as far as a count of slots allows. ppr:N:gpu puts N ranks on each
/// device, whatever the slots.
void limit_by_devices(HostCapacity& capacity, const protocol::ProgramRequest& program) {
  const protocol::DeviceRequest& devices = program.devices;
  const bool is_pattern = devices.ranks_each > 1 && !devices.is_shared_by_any();
  capacity.limit = std::min(capacity.limit, capacity.stock->room());
  if (program.per_host > 0) return;
  const bool all_share_one_device = devices.kind == protocol::DeviceRequest::Kind::named && !is_pattern;
  const std::uint32_t filling = all_share_one_device ? capacity.slots : capacity.stock->default_count();
  capacity.slots = is_pattern && program.count == 0 ? filling : std::min({filling, capacity.limit, capacity.granted});
}

}  // namespace

HostCapacity capacity_of(const protocol::ProgramRequest& program, const Candidate& candidate, const Node& node,
                         const AvailableCpus& available, const DeviceStock* stock, std::uint32_t placed,
                         Occupancy occupancy) {
  HostCapacity capacity{.node = &node, .available = &available, .stock = stock};
  capacity.barred = (program.no_local && node.is_own) || (node.host.slots_are_limit && node.host.slots == 0);
  if (capacity.barred) {
    capacity.limit = 0;
    return capacity;
  }
  const std::uint32_t used = placed + (occupancy == Occupancy::idle ? 0 : node.busy);
  const std::uint32_t free = left_of(node.has_slot_for_each_core() ? cpu_slots(program, node) : node.host.slots, used);
  capacity.slots = free;
  limit_by_slots(capacity, node.host, used, program.oversubscribe);
  bool by_cpus = node.has_slot_for_each_core();
  if (const Host* named = candidate.named; named != nullptr && named->slots > 0) {
    by_cpus = false;
    capacity.slots = left_of(named->slots, candidate.taken);
    limit_by_slots(capacity, *named, candidate.taken, program.oversubscribe);
  }
  if (by_cpus || program.cpus_per_rank > 0 || !program.cpu_list.empty())
    capacity.slots = std::min(capacity.slots, available.total_room);
  if (program.per_host > 0) capacity.slots = program.per_host;
  // A host that was named without a count has one slot, which must not keep jobs from its other GPUs.
  const bool has_slot_for_each_device = stock != nullptr && !program.devices.is_shared_by_any() &&
                                        !node.host.slots_are_limit && !node.has_slot_for_each_core();
  if (occupancy == Occupancy::other_jobs && !has_slot_for_each_device) capacity.limit = std::min(capacity.limit, free);
  if (stock != nullptr) limit_by_devices(capacity, program);
  if (occupancy == Occupancy::parent_job && program.count > 0) capacity.slots = std::min(capacity.slots, free);
  return capacity;
}

void limit_by_memory(HostCapacity& capacity, const protocol::ProgramRequest& program, std::uint64_t per_rank,
                     std::uint32_t placed, Occupancy occupancy) {
  const Node& node = *capacity.node;
  if (per_rank == 0 || node.memory == 0) return;
  const std::uint64_t free = node.memory - (occupancy == Occupancy::idle ? 0 : std::min(node.memory, node.held_memory));
  const std::uint32_t room =
      left_of(static_cast<std::uint32_t>(std::min<std::uint64_t>(free / per_rank, max_ranks)), placed);
  if (room >= capacity.limit) return;
  capacity.limit = room;
  capacity.limiting_memory = per_rank;
  if (program.per_host == 0) capacity.slots = std::min(capacity.slots, room);
}

}  // namespace muster::placement
