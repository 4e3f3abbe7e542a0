#include "runtime/head/placement/offer.hpp"

#include <algorithm>

namespace muster::placement {

namespace {

std::uint32_t left_of(std::uint32_t all, std::uint32_t used) { return all - std::min(all, used); }

/// The slots of a host that has one for each CPU.
std::uint32_t cpu_slots(const protocol::ProgramRequest& program, const Node& node) {
  if (!program.map.hwthread_cpus || !node.topology) return node.cores;
  return static_cast<std::uint32_t>(node.topology->at(Level::hwthread).size());
}

void limit_by(Offer& offer, const Host& host, std::uint32_t used, bool oversubscribe) {
  const auto lower = [&](std::uint32_t count, bool is_max) {
    if (left_of(count, used) >= offer.limit) return;
    offer.limit = left_of(count, used);
    offer.limited_by = &host;
    offer.by_max_slots = is_max;
  };
  if (host.slots_are_limit) offer.granted = std::min(offer.granted, left_of(host.slots, used));
  if (host.slots_are_limit && !oversubscribe) lower(host.slots, false);
  if (host.max_slots > 0) lower(host.max_slots, true);
}

/// Without -n the ranks fill the devices, as far as a count of slots allows. ppr promises its number on each.
void limit_by_devices(Offer& offer, const protocol::ProgramRequest& program) {
  const protocol::DeviceRequest& devices = program.devices;
  const bool is_pattern = devices.ranks_each > 1 && !devices.is_shared_by_any();
  offer.limit = std::min(offer.limit, offer.stock->room());
  if (program.per_host > 0) return;
  const bool is_one_for_all = devices.kind == protocol::DeviceRequest::Kind::named && !is_pattern;
  const std::uint32_t filling = is_one_for_all ? offer.slots : offer.stock->fill();
  offer.slots = is_pattern && program.count == 0 ? filling : std::min({filling, offer.limit, offer.granted});
}

}  // namespace

Offer make_offer(const protocol::ProgramRequest& program, const Candidate& candidate, const Node& node,
                 const Layout& layout, const DeviceStock* stock, std::uint32_t placed, Company company) {
  Offer offer{.node = &node, .layout = &layout, .stock = stock};
  offer.barred = (program.no_local && node.is_own) || (node.host.slots_are_limit && node.host.slots == 0);
  if (offer.barred) {
    offer.limit = 0;
    return offer;
  }
  const std::uint32_t used = placed + (company == Company::none ? 0 : node.busy);
  const std::uint32_t free = left_of(node.has_slot_for_each_core() ? cpu_slots(program, node) : node.host.slots, used);
  offer.slots = free;
  limit_by(offer, node.host, used, program.oversubscribe);
  bool by_cpus = node.has_slot_for_each_core();
  if (const Host* named = candidate.named; named != nullptr && named->slots > 0) {
    by_cpus = false;
    offer.slots = left_of(named->slots, candidate.taken);
    limit_by(offer, *named, candidate.taken, program.oversubscribe);
  }
  if (by_cpus || program.cpus_per_rank > 0 || !program.cpu_list.empty())
    offer.slots = std::min(offer.slots, layout.capacity);
  if (program.per_host > 0) offer.slots = program.per_host;
  // The one slot of a host that was named with no count is not to leave its other GPUs idle.
  const bool has_slot_for_each_device = stock != nullptr && !program.devices.is_shared_by_any() &&
                                        !node.host.slots_are_limit && !node.has_slot_for_each_core();
  if (company == Company::other_jobs && !has_slot_for_each_device) offer.limit = std::min(offer.limit, free);
  if (stock != nullptr) limit_by_devices(offer, program);
  if (company == Company::parent && program.count > 0) offer.slots = std::min(offer.slots, free);
  return offer;
}

void limit_by_memory(Offer& offer, const protocol::ProgramRequest& program, std::uint64_t per_rank,
                     std::uint32_t placed, Company company) {
  const Node& node = *offer.node;
  if (per_rank == 0 || node.memory == 0) return;
  const std::uint64_t free = node.memory - (company == Company::none ? 0 : std::min(node.memory, node.held_memory));
  const std::uint32_t room =
      left_of(static_cast<std::uint32_t>(std::min<std::uint64_t>(free / per_rank, max_ranks)), placed);
  if (room >= offer.limit) return;
  offer.limit = room;
  offer.limiting_memory = per_rank;
  if (program.per_host == 0) offer.slots = std::min(offer.slots, room);
}

}  // namespace muster::placement
