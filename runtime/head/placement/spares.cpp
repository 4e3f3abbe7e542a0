#include "runtime/head/placement/spares.hpp"

#include <numeric>

#include "runtime/head/placement/attempt.hpp"
#include "runtime/head/placement/candidates.hpp"

namespace muster::placement {

namespace {

using protocol::HostChoice;
using protocol::PlacementRequest;

/// A request for only `ranks`. Each program that has some of them gets a choice of its own, as yet without hosts.
/// `origins` receives the choice that each of these programs has in `whole`.
PlacementRequest request_for_ranks(const PlacementRequest& whole, const Placement& placement, const IdSet& ranks,
                                   std::vector<std::uint32_t>& origins) {
  const bool is_pair = placement.map.size() <= 2 && !whole.programs_of_pair.empty();
  PlacementRequest part{.host_aliases = whole.host_aliases,
                        .submitters_gpu_lists = whole.submitters_gpu_lists,
                        .memory_per_rank = whole.memory_per_rank};
  Rank end = 0;
  for (std::size_t index = 0; index < whole.programs.size(); ++index) {
    const Rank first = std::exchange(end, end + placement.program_sizes[index]);
    const IdSet own = ranks & IdSet::between(first, end);
    if (own.empty()) continue;
    auto& program = part.programs.emplace_back((is_pair ? whole.programs_of_pair : whole.programs)[index]);
    origins.push_back(std::exchange(program.choice, static_cast<std::uint32_t>(part.choices.size())));
    program.count = own.size();
    HostChoice& choice = part.choices.emplace_back();
    if (!whole.choices.empty()) choice.bindings = whole.choices[origins.back()].bindings;
    if (program.lines_give_cpus()) {
      for (const Rank rank : own) choice.ranks.lines.emplace_back(whole.choices.at(0).ranks.lines.at(rank)).host = 0;
    } else if (program.has_lines()) {
      // Lines that name only hosts have nothing to say about a single spare, so the ranks are mapped by slot.
      program.map = {.hwthread_cpus = program.map.hwthread_cpus};
      program.traits = {};
      program.per_host = 0;
    }
  }
  return part;
}

/// Points each choice of `part` at the one node. Returns false if some program may not use that node.
bool restrict_to_node(PlacementRequest& part, std::span<const std::vector<Candidate>> allowed, std::uint32_t position,
                      const Node& node) {
  for (std::size_t index = 0; index < allowed.size(); ++index) {
    const auto candidate = std::ranges::find(allowed[index], position, &Candidate::position);
    if (candidate == allowed[index].end()) return false;
    HostChoice& choice = part.choices[index];
    choice.hosts.clear();
    if (candidate->named != nullptr) choice.hosts.emplace_back(*candidate->named).name = node.host.name;
    if (!choice.ranks.lines.empty()) choice.ranks.hosts = {node.host};
  }
  return true;
}

}  // namespace

std::optional<Placement> place_on_spare(mca::Registry& registry, const Pool& pool, const PlacementRequest& request,
                                        const Placement& placement, std::uint32_t host, const IdSet& barred) {
  std::vector<std::uint32_t> origins;
  PlacementRequest part = request_for_ranks(request, placement, placement.map.ranks_on(host), origins);
  std::vector<std::vector<Candidate>> allowed;
  allowed.reserve(origins.size());
  for (const auto choice : origins)
    allowed.push_back(present_hosts(request, choice, pool.nodes(), registry.services()));

  JobPlacer placer(registry, part);
  for (const Candidate& candidate : allowed.front()) {
    const Node& node = pool.nodes()[candidate.position];
    if (barred.contains(node.number) || !restrict_to_node(part, allowed, candidate.position, node)) continue;
    try {
      auto placed = placer.attempt({&node, 1}, node.busy == 0 ? Occupancy::idle : Occupancy::other_jobs);
      if (placed.ok()) return std::move(placed.value());
    } catch (const TopologyUnknown&) {
      continue;  // The node has joined after the hosts reported their topologies for a plugin's mapper.
    }
  }
  return std::nullopt;
}

Placement with_spares(Placement placement, const std::map<std::uint32_t, Placement>& spares) {
  for (const auto& [host, spare] : spares) placement.reservations[host] = spare.reservations.front();
  // A map numbers its hosts in the order of their nodes.
  std::vector<std::uint32_t> order(placement.reservations.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](auto host) { return placement.reservations[host].node; });

  Placement moved{.program_sizes = placement.program_sizes, .cpus_per_rank = placement.cpus_per_rank};
  BindingTable table;
  std::vector<std::uint32_t> host_of_rank(placement.map.size());
  for (const auto host : order) {
    for (const Rank rank : placement.map.ranks_on(host)) host_of_rank[rank] = table.host_count();
    table.add_host(
        table.pattern_of(spares.contains(host) ? spares.at(host).map.bindings_on(0) : placement.map.bindings_on(host)));
    moved.nodes.insert(placement.reservations[host].node);
    moved.reservations.push_back(std::move(placement.reservations[host]));
  }
  moved.map = RankMap(host_of_rank, std::move(table));
  return moved;
}

}  // namespace muster::placement
