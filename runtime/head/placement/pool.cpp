#include "runtime/head/placement/pool.hpp"

#include <algorithm>

#include "framework/hardware/topology.hpp"
#include "runtime/head/placement/attempt.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::placement {

namespace {

constexpr std::size_t first_try = 4;

void end_default_binding(Node& node) {
  node.ranks_by_default = 0;
  node.lost_by_default = {};
}

}  // namespace

std::size_t Pool::position_of(std::uint32_t serial) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(nodes_, serial, {}, &Node::serial) - nodes_.begin());
}

const Node* Pool::find(std::uint32_t node) const {
  const auto found = serials_.find(node);
  if (found != serials_.end()) return &nodes_[position_of(found->second)];
  return draining_.contains(node) ? &draining_.at(node) : nullptr;
}

template <class Change>
void Pool::update(std::uint32_t node, Change apply) {
  if (draining_.contains(node)) apply(draining_.at(node));
  const auto found = serials_.find(node);
  if (found == serials_.end()) return;
  Node& changed = nodes_[position_of(found->second)];
  add_to_totals(changed, -1);
  apply(changed);
  add_to_totals(changed, 1);
}

void Pool::add_to_totals(const Node& node, std::int64_t sign) {
  if (sign < 0) serials_with_room_.erase(node.serial);
  if (sign > 0 && (node.busy == 0 || node.free_slots() > 0)) serials_with_room_.insert(node.serial);
  free_slots_ += sign * node.free_slots();
  busy_slots_ += sign * node.busy;
  if (node.has_slot_for_each_core()) counted_by_cores_ += sign;
  if (node.has_slot_for_each_core() && node.cores == 0) lacking_cores_ += sign;
  if (!node.topology) lacking_topology_ += sign;
  if (!node.devices) lacking_devices_ += sign;
}

void Pool::append(Node node) {
  serials_[node.number] = node.serial = next_serial_++;
  add_to_totals(nodes_.emplace_back(std::move(node)), 1);
}

void Pool::add(std::uint32_t node, Host host, bool is_own) {
  append({.number = node, .host = std::move(host), .is_own = is_own});
}

void Pool::remove(const IdSet& nodes) {
  drain(nodes);
  for (const auto number : nodes) draining_.erase(number);
}

void Pool::drain(const IdSet& nodes) {
  std::size_t first = nodes_.size();
  for (const auto number : nodes) {
    const auto entry = serials_.extract(number);
    if (!entry) continue;
    const std::size_t position = position_of(entry.mapped());
    add_to_totals(nodes_[position], -1);
    draining_[number] = nodes_[position];
    first = std::min(first, position);
  }
  const auto is_drained = [&nodes](const Node& node) { return nodes.contains(node.number); };
  const auto from = nodes_.begin() + static_cast<std::ptrdiff_t>(first);
  nodes_.erase(std::remove_if(from, nodes_.end(), is_drained), nodes_.end());
}

void Pool::resume(const IdSet& nodes) {
  for (const auto number : nodes) {
    if (const auto entry = draining_.extract(number)) append(std::move(entry.mapped()));
  }
}

void Pool::set_cores(const IdSet& nodes, std::uint32_t cores) {
  for (const auto node : nodes) update(node, [cores](Node& changed) { changed.cores = cores; });
}

void Pool::set_memory(const IdSet& nodes, std::uint64_t bytes) {
  for (const auto node : nodes) update(node, [bytes](Node& changed) { changed.memory = bytes; });
}

void Pool::set_topology(const IdSet& nodes, BytesView topology) {
  auto kind = topology_kinds_.find(topology);
  if (kind == topology_kinds_.end())
    kind = topology_kinds_.emplace(topology, std::make_shared<const NumberedTopology>(decode_topology(topology))).first;
  for (const auto node : nodes) {
    update(node, [&kind](Node& changed) {
      changed.topology = kind->second;
      changed.cores = static_cast<std::uint32_t>(kind->second->at(Level::core).size());
    });
  }
}

void Pool::set_devices(const IdSet& nodes, BytesView devices) {
  auto kind = device_kinds_.find(devices);
  if (kind == device_kinds_.end())
    kind = device_kinds_.emplace(devices, std::make_shared<const Devices>(decode<Devices>(devices))).first;
  for (const auto node : nodes) update(node, [&kind](Node& changed) { changed.devices = kind->second; });
}

MissingInfo Pool::missing_info(const protocol::PlacementRequest& request) const {
  MissingInfo missing = request.memory_per_rank > 0 ? MissingInfo::cores_and_memory : MissingInfo::nothing;
  for (const auto& program : request.programs) {
    // One idle host takes any count, so its slots do not matter.
    const bool counts_slots = program.count == 0 || nodes_.size() > 1 || busy_slots_ > 0;
    const bool counts_threads = counts_slots && program.map.hwthread_cpus && counted_by_cores_ > 0;
    if (lacking_topology_ > 0 && (program.names_hardware() || counts_threads)) return MissingInfo::topologies;
    if (counts_slots && lacking_cores_ > 0) missing = MissingInfo::cores_and_memory;
  }
  return lacking_devices_ > 0 && request.wants_devices() ? MissingInfo::devices : missing;
}

/// A job that fills hosts in order is tried on the first few nodes that have room, and on twice as many each time that
/// fails. So the cost of placing it does not grow with the pool.
Result<Placement> Pool::attempt(JobPlacer& placer, Occupancy occupancy) const {
  const bool may_skip_full = occupancy == Occupancy::other_jobs;
  if (nodes_.size() <= first_try || occupancy == Occupancy::parent_job || !placer.takes_first_hosts())
    return placer.attempt(nodes_, occupancy);
  std::vector<Node> with_room;
  auto next = serials_with_room_.begin();
  const std::size_t most = may_skip_full ? serials_with_room_.size() : nodes_.size();
  for (std::size_t size = first_try;; size *= 2) {
    const bool is_last = size >= most;
    if (is_last) size = most;
    while (may_skip_full && with_room.size() < size) with_room.push_back(nodes_[position_of(*next++)]);
    // If no node has room, an attempt on any one of them finds what the job waits for.
    const auto tried =
        with_room.empty() ? nodes().first(std::max<std::size_t>(size, 1)) : std::span(std::as_const(with_room));
    auto placement = placer.attempt(tried, occupancy, is_last ? NodeRange::all : NodeRange::first_few);
    if (placement.ok() || is_last) return placement;
  }
}

Pool::Outcome Pool::place(mca::Registry& registry, const protocol::PlacementRequest& request, Occupancy occupancy) const
    try {
  JobPlacer placer(registry, request);
  if (busy_slots_ == 0 || occupancy == Occupancy::idle) return {std::move(attempt(placer, Occupancy::idle).value())};

  auto now = attempt(placer, occupancy);
  const bool counts_given = std::ranges::count(request.programs, 0, &protocol::ProgramRequest::count) == 0;
  if (now.ok() && counts_given) return {std::move(now.value())};

  // Without -n a job's size is what the idle pool gives it, and does not depend on what else happens to run.
  Placement alone = std::move(attempt(placer, Occupancy::idle).value());
  if (now.ok() && now.value().program_sizes == alone.program_sizes) return {std::move(now.value())};
  // A job that is larger than its hosts' slots runs once those hosts are idle.
  if (std::ranges::all_of(alone.reservations,
                          [this](const Reservation& reservation) { return busy_slots(reservation.node) == 0; }))
    return {std::move(alone)};
  if (counts_given) return {.obstacle = now.error().what()};
  return {.obstacle = concat("without -n it has ", wording::counted(alone.map.size(), "rank"),
                             ", and other jobs hold some of their slots", request.memory_per_rank > 0 ? ", memory" : "",
                             request.wants_devices() ? ", cores or GPUs" : " or cores")};
} catch (const TopologyUnknown&) {
  return {.needs_topologies = true};
}

void Pool::hold(const Placement& placement) {
  for (const Reservation& reservation : placement.reservations) {
    update(reservation.node, [&reservation](Node& node) {
      ++node.jobs;
      node.busy += reservation.ranks;
      node.held_memory += reservation.ranks * reservation.memory_per_rank;
      node.held.insert(reservation.pus);
      node.node_ranks.insert(reservation.node_ranks);
      node.gpus.add(reservation.gpus);
      if (reservation.by_default) node.ranks_by_default = reservation.ranks;
    });
  }
}

void Pool::release(const Placement& placement) {
  for (const Reservation& reservation : placement.reservations) {
    update(reservation.node, [&reservation](Node& node) {
      --node.jobs;
      node.busy -= std::min(node.busy, reservation.ranks);
      node.held_memory -= std::min(node.held_memory, reservation.ranks * reservation.memory_per_rank);
      node.held.erase(reservation.pus);
      node.node_ranks.erase(reservation.node_ranks);
      node.gpus.remove(reservation.gpus);
      if (reservation.by_default) end_default_binding(node);
    });
  }
}

void Pool::vacate(Placement& placement, std::uint32_t host, const IdSet& lost) {
  Reservation& reservation = placement.reservations.at(host);
  const auto bindings = placement.map.bindings_on(host);
  IdSet lost_here;
  IdSet kept_pus;
  for (std::uint32_t local = 0; const Rank rank : placement.map.ranks_on(host)) {
    if (lost.contains(rank)) lost_here.insert(local);
    if (!lost.contains(rank)) kept_pus.insert(bindings.at(local).pus);
    ++local;
  }
  update(reservation.node, [&](Node& node) {
    const auto kept = static_cast<std::uint32_t>(bindings.size()) - lost_here.size();
    node.busy -= reservation.ranks - kept;
    node.held_memory -= (reservation.ranks - kept) * reservation.memory_per_rank;
    reservation.ranks = kept;
    node.held.erase(reservation.pus);
    reservation.pus = kept_pus.empty() ? IdSet() : covering(node.topology->at(Level::core), kept_pus);
    node.held.insert(reservation.pus);
    if (reservation.by_default) node.lost_by_default = lost_here;
    // The host may be idle without these ranks, and then another job may take the default binding.
    if (kept == 0 && std::exchange(reservation.by_default, false)) end_default_binding(node);
    if (kept == 0) node.gpus.remove(std::exchange(reservation.gpus, {}));
  });
}

std::uint32_t Pool::slots(std::uint32_t node) const { return find(node) != nullptr ? find(node)->slots() : 0; }

std::uint32_t Pool::busy_slots(std::uint32_t node) const { return find(node) != nullptr ? find(node)->busy : 0; }

std::uint32_t Pool::free_slots() const {
  return static_cast<std::uint32_t>(std::min<std::int64_t>(free_slots_, UINT32_MAX));
}

}  // namespace muster::placement
