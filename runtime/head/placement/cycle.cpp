#include "runtime/head/placement/cycle.hpp"

#include <algorithm>
#include <muster/codec.hpp>
#include <numeric>

namespace muster::placement {

namespace {

using protocol::BindingCycle;

IdSet logical_pus(const IdSet& cpus, const NumberedTopology& topology) {
  IdSet pus;
  for (const auto cpu : cpus) {
    const auto found = std::ranges::find(topology.cpus, cpu);
    if (found == topology.cpus.end()) {
      throw usage_error(concat("the binding names CPU ", cpu, ", which the host lacks or does not allow"),
                        "after user:, the numbers are the operating system's");
    }
    pus.insert(static_cast<IdSet::Id>(found - topology.cpus.begin()));
  }
  return pus;
}

const std::vector<IdSet>& objects_at(const Topology& topology, Level level) {
  if (topology.at(level).empty()) throw usage_error(concat("the host has no ", name_of(level)), "name another object");
  return topology.at(level);
}

/// Ranks go round the groups of objects that `step` makes. If a binding is narrower than a group, each further round
/// takes the next objects within the group.
IdSet objects_of_rank(const BindingCycle& cycle, const Topology& topology, std::size_t local_rank) {
  const auto& steps = objects_at(topology, cycle.step.level);
  const auto& targets = objects_at(topology, cycle.each.level);
  const std::size_t groups = steps.size() / std::gcd(steps.size(), std::size_t{cycle.step.count});
  const std::size_t first_step = local_rank % groups * cycle.step.count;
  IdSet group;
  for (std::size_t step = 0; step < std::min<std::size_t>(cycle.step.count, steps.size()); ++step)
    group.insert(steps[(first_step + step) % steps.size()]);

  const std::size_t width = std::size_t{targets[0].size()} * cycle.each.count;
  const bool stays_inside = width < group.size();
  const std::size_t moved = stays_inside ? local_rank / groups * width : 0;
  const auto start = group[(group.count_below(steps[first_step % steps.size()][0]) + moved) % group.size()];
  auto next = static_cast<std::size_t>(
      std::ranges::find_if(targets, [start](auto& one) { return one.contains(start); }) - targets.begin());
  IdSet pus;
  for (std::size_t tried = 0, taken = 0; tried < targets.size() && taken < cycle.each.count; ++tried) {
    const IdSet& target = targets[next++ % targets.size()];
    if (stays_inside && (target & group).empty()) continue;
    pus.insert(target);
    ++taken;
  }
  return pus;
}

std::vector<IdSet> cycle_within(const BindingCycle& cycle, const NumberedTopology& topology, const Topology& part,
                                std::uint32_t first, std::uint32_t ranks) {
  IdSet all;
  for (const auto pu : part.at(Level::host)[0]) all.insert(topology.cpus.at(pu));
  std::vector<IdSet> pus;
  pus.reserve(ranks);
  for (std::size_t local = first; pus.size() < ranks; ++local) {
    if (cycle.by_cpu_number) {
      pus.push_back(logical_pus(IdSet::of(all[local % all.size()]), topology));
    } else {
      pus.push_back(cycle.cpus.empty() ? objects_of_rank(cycle, part, local)
                                       : logical_pus(local < cycle.cpus.size() ? cycle.cpus[local] : all, topology));
    }
  }
  return pus;
}

std::uint32_t distinct_pus(const std::vector<IdSet>& bindings) {
  IdSet all;
  for (const IdSet& pus : bindings) all.insert(pus);
  return all.size();
}

}  // namespace

std::vector<IdSet> follow_cycle(const BindingCycle& cycle, const NumberedTopology& topology, const Topology& free,
                                std::uint32_t first, std::uint32_t ranks) {
  Reader::require(cycle.each.level <= Level::host && cycle.step.level <= Level::host && cycle.step.count > 0,
                  "a cycle of bindings is out of range");
  auto alone = cycle_within(cycle, topology, topology, first, ranks);
  const auto& rest = free.at(Level::host);
  if (!cycle.cpus.empty() || rest.empty() || rest == topology.at(Level::host)) return alone;
  auto beside_others = cycle_within(cycle, topology, free, first, ranks);
  return distinct_pus(beside_others) >= distinct_pus(alone) ? beside_others : alone;
}

}  // namespace muster::placement
