#include "runtime/head/placement/cycle.hpp"

#include <map>
#include <muster/codec.hpp>
#include <numeric>

#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::placement {

namespace {

using protocol::BindingCycle;

constexpr std::string_view user_prefix = "user:";

// ---- Words

std::optional<Level> level_of_cycle(const std::string& word) {
  static const std::map<std::string, Level> others{{"machine", Level::host},     {"board", Level::host},
                                                   {"socket", Level::package},   {"numanode", Level::numa},
                                                   {"l1dcache", Level::l1cache}, {"l1ucache", Level::l1cache},
                                                   {"l2dcache", Level::l2cache}, {"l2ucache", Level::l2cache},
                                                   {"l3dcache", Level::l3cache}, {"l3ucache", Level::l3cache}};
  if (const auto found = others.find(word); found != others.end()) return found->second;
  for (std::size_t level = 0; Level(level) < Level::host; ++level) {
    if (name_of(Level(level)) == word) return Level(level);
  }
  return std::nullopt;
}

BindingCycle::Objects parse_objects(const std::string& text) {
  if (!counts_objects(text)) {
    throw usage_error(
        concat("expected OBJECT or OBJECT:N, but found ", in_quotes(text)),
        "the objects are machine, numa, socket, core, hwthread and the caches; for GPUs, give --gpus-per-rank");
  }
  const auto parts = split(lower_case(text), ':');
  return {level_of_cycle(parts[0]).value_or(Level::host),
          parts.size() == 1 ? 1 : parse_number(parts[1], "the count", 1, max_pus)};
}

/// "0+2,4-7x2" is {0, 2}, and then {4 to 7} twice.
std::vector<IdSet> parse_user_sets(std::string_view text) {
  std::vector<IdSet> sets;
  for (const std::string& item : split(text, ',')) {
    const std::size_t times = item.find('x');
    std::string list = item.substr(0, times);
    std::ranges::replace(list, '+', ',');
    IdSet cpus;
    for (const auto cpu : parse_cpu_list(list)) cpus.insert(cpu);
    const auto repeats =
        times == std::string::npos ? 1 : parse_number(item.substr(times + 1), "the repeat", 1, max_pus);
    if (cpus.empty() || sets.size() + repeats > max_pus) break;
    sets.insert(sets.end(), repeats, cpus);
  }
  if (sets.size() < std::max<std::size_t>(split(text, ',').size(), 1))
    throw usage_error("expected a set of CPUs for each rank, as in user:0+1,2-3");
  return sets;
}

// ---- CPUs

IdSet logical(const IdSet& cpus, const NumberedTopology& topology) {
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

/// The groups of `step` take turns. Where a binding is the smaller, each round moves on within the group.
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

std::vector<IdSet> go_round(const BindingCycle& cycle, const NumberedTopology& topology, const Topology& part,
                            std::uint32_t first, std::uint32_t ranks) {
  IdSet all;
  for (const auto pu : part.at(Level::host)[0]) all.insert(topology.cpus.at(pu));
  std::vector<IdSet> pus;
  pus.reserve(ranks);
  for (std::size_t local = first; pus.size() < ranks; ++local) {
    if (cycle.by_cpu_number) {
      pus.push_back(logical(IdSet::of(all[local % all.size()]), topology));
    } else {
      pus.push_back(cycle.cpus.empty() ? objects_of_rank(cycle, part, local)
                                       : logical(local < cycle.cpus.size() ? cycle.cpus[local] : all, topology));
    }
  }
  return pus;
}

std::uint32_t width_of(const std::vector<IdSet>& bindings) {
  IdSet all;
  for (const IdSet& pus : bindings) all.insert(pus);
  return all.size();
}

}  // namespace

bool counts_objects(std::string_view text) {
  const auto parts = split(lower_case(text), ':');
  return !parts.empty() && level_of_cycle(parts[0]) &&
         (parts.size() == 1 || (parts.size() == 2 && whole_number<std::uint64_t>(parts[1])));
}

bool is_only_a_cycle(std::string_view bind_to) {
  return bind_to == "rr" || bind_to.starts_with(user_prefix) ||
         (counts_objects(bind_to) && bind_to.find(':') < bind_to.size());
}

std::optional<BindingCycle> parse_cycle(const std::string& bind_to, const std::string& map_by) {
  if (bind_to.empty() || lower_case(bind_to) == "none") return std::nullopt;
  if (bind_to == "rr") return BindingCycle{.by_cpu_number = true};
  if (bind_to.starts_with(user_prefix))
    return BindingCycle{.cpus = parse_user_sets(bind_to.substr(user_prefix.size()))};
  return BindingCycle{parse_objects(bind_to), parse_objects(map_by.empty() ? bind_to : map_by)};
}

std::vector<IdSet> follow_cycle(const BindingCycle& cycle, const NumberedTopology& topology, const Topology& free,
                                std::uint32_t first, std::uint32_t ranks) {
  Reader::require(cycle.each.level <= Level::host && cycle.step.level <= Level::host && cycle.step.count > 0,
                  "a cycle of bindings is out of range");
  auto alone = go_round(cycle, topology, topology, first, ranks);
  const auto& rest = free.at(Level::host);
  if (!cycle.cpus.empty() || rest.empty() || rest == topology.at(Level::host)) return alone;
  auto beside_others = go_round(cycle, topology, free, first, ranks);
  return width_of(beside_others) >= width_of(alone) ? beside_others : alone;
}

}  // namespace muster::placement
