#include "runtime/parsing/binding_cycle.hpp"

#include <algorithm>
#include <map>

#include "framework/hardware/topology.hpp"
#include "framework/hosts/rankfile.hpp"
#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::parsing {

namespace {

using protocol::BindingCycle;

constexpr std::string_view user_prefix = "user:";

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
  if (!is_object_count(text)) {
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

}  // namespace

bool is_object_count(std::string_view text) {
  const auto parts = split(lower_case(text), ':');
  return !parts.empty() && level_of_cycle(parts[0]) &&
         (parts.size() == 1 || (parts.size() == 2 && whole_number<std::uint64_t>(parts[1])));
}

bool is_hydra_binding(std::string_view bind_to) {
  return bind_to == "rr" || bind_to.starts_with(user_prefix) ||
         (is_object_count(bind_to) && bind_to.find(':') < bind_to.size());
}

std::optional<BindingCycle> parse_cycle(const std::string& bind_to, const std::string& map_by) {
  if (bind_to.empty() || lower_case(bind_to) == "none") return std::nullopt;
  if (bind_to == "rr") return BindingCycle{.by_cpu_number = true};
  if (bind_to.starts_with(user_prefix))
    return BindingCycle{.cpus = parse_user_sets(bind_to.substr(user_prefix.size()))};
  return BindingCycle{parse_objects(bind_to), parse_objects(map_by.empty() ? bind_to : map_by)};
}

}  // namespace muster::parsing
