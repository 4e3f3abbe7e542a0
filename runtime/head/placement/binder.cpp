#include "runtime/head/placement/binder.hpp"

#include <algorithm>

#include "framework/hardware/topology.hpp"
#include "runtime/head/placement/refusal.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::placement {

namespace {

/// The position of the object that has the CPU. The objects of a level are in the order of their hardware threads.
std::size_t object_with(const IdSet& cpu, const std::vector<IdSet>& objects) {
  const auto after = std::ranges::upper_bound(objects, cpu[0], {}, [](const IdSet& object) { return object[0]; });
  return static_cast<std::size_t>(after - objects.begin() - 1);
}

/// The first `count` consecutive entries of `cpus` that lie in a single object at each of the levels, or none.
std::vector<std::uint32_t> first_within(const std::vector<Level>& levels, const std::vector<std::uint32_t>& cpus,
                                        std::size_t count, const AvailableCpus& available) {
  for (std::size_t first = 0; first + count <= cpus.size(); ++first) {
    const auto row = std::span(cpus).subspan(first, count);
    const auto holds_row = [&](Level level) {
      const auto& objects = available.whole->at(level);
      return object_with(available.cpus[row.front()], objects) == object_with(available.cpus[row.back()], objects);
    };
    if (std::ranges::all_of(levels, holds_row)) return {row.begin(), row.end()};
  }
  return {};
}

}  // namespace

std::uint32_t load_of(const IdSet& cpu, const HostBindings* bound) {
  std::uint32_t load = 0;
  if (bound == nullptr || bound->loads.empty()) return load;
  for (const auto pu : cpu) load = std::max(load, bound->loads[pu]);
  return load;
}

std::string_view cpu_word(const protocol::ProgramRequest& program) {
  return program.map.hwthread_cpus ? "hardware thread" : "core";
}

void Binder::choose_cpus(AvailableCpus& available, const IdSet& held) const {
  const std::vector<IdSet>& all = available.whole->at(cpu_level());
  if (program_.cpu_list.empty()) available.cpus = all;
  for (const auto number : program_.cpu_list) {
    if (number >= all.size()) {
      throw usage_error(concat("--cpu-list names ", cpu_word(program_), ' ', number, ", but the host allows ",
                               wording::counted(all.size(), cpu_word(program_))),
                        "the numbers are logical ones, from 0; --dry-run draws them");
    }
    available.cpus.push_back(all[number]);
  }
  std::erase_if(available.cpus, [&](const IdSet& cpu) { return !(cpu & held).empty(); });
  IdSet pus;
  for (const IdSet& cpu : available.cpus) pus.insert(cpu);
  available.usable = restricted(*available.whole, pus);
}

void Binder::count_room(AvailableCpus& available) const {
  const auto lacks = [&available](Level level) { return available.whole->at(level).empty(); };
  const Level mapped = program_.map.level;
  available.can_bind = !lacks(mapped) && !(program_.bind.binds() && lacks(program_.bind.level));
  if (!available.can_bind && !program_.bind.if_supported) {
    const std::string_view missing = name_of(lacks(mapped) ? mapped : program_.bind.level);
    throw usage_error(concat("the host has no ", missing),
                      concat("name another object, or give --bind-to ", missing, ":if-supported"));
  }
  available.exclusive = available.can_bind && program_.bind.binds() && !program_.bind.overload_allowed;
  // The objects in the order of their first CPUs, which --cpu-list may have changed.
  const std::vector<IdSet>& objects = available.usable.at(lacks(mapped) ? Level::host : mapped);
  std::vector<std::uint32_t> object_of(available.whole->at(Level::hwthread).size());
  for (std::uint32_t object = 0; object < objects.size(); ++object) {
    for (const auto pu : objects[object]) object_of[pu] = object;
  }
  std::map<std::uint32_t, std::size_t> positions;
  for (std::uint32_t cpu = 0; cpu < available.cpus.size(); ++cpu) {
    const auto [position, fresh] = positions.try_emplace(object_of[available.cpus[cpu][0]], positions.size());
    if (fresh) available.cpus_in.emplace_back();
    available.cpus_in[position->second].push_back(cpu);
  }
  available.total_room = 0;
  for (const auto& cpus : available.cpus_in) {
    const auto free =
        std::ranges::count(cpus, 0, [&](auto cpu) { return load_of(available.cpus[cpu], available.earlier); });
    const auto fit = static_cast<std::uint32_t>(free) / cpus_per_rank();
    available.room.push_back(available.exclusive ? fit : MapHost::unlimited);
    available.total_room += fit;
  }
}

const AvailableCpus& Binder::available_cpus(const Topology* topology, const IdSet& held, const HostBindings* earlier) {
  const auto [entry, fresh] = available_.try_emplace({topology, held.to_string(), earlier});
  AvailableCpus& available = entry->second;
  if (!fresh) return available;
  available.whole = topology;
  available.earlier = earlier;
  if (topology == nullptr) {
    available.room = {MapHost::unlimited};
  } else {
    choose_cpus(available, held);
    count_room(available);
  }
  return available;
}

HostBindings& Binder::start_bindings(const AvailableCpus& available) {
  HostBindings& bound = store_.emplace_back(HostBindings{.earlier = available.earlier});
  if (available.earlier != nullptr) bound.loads = available.earlier->loads;
  if (available.whole != nullptr) bound.loads.resize(available.whole->at(Level::hwthread).size());
  return bound;
}

/// The CPUs of the object that the next rank is to claim, or all its CPUs if those are too few.
std::vector<std::uint32_t> Binder::next_cpus(const AvailableCpus& available, std::uint32_t object,
                                             const HostBindings& bound) const {
  std::vector<std::uint32_t> cpus = available.cpus_in[object];
  std::vector<std::uint32_t> loads(available.cpus.size());
  for (const auto cpu : cpus) loads[cpu] = load_of(available.cpus[cpu], &bound);
  if (program_.bind.order == CpuOrder::spread && program_.bind.level > cpu_level()) {
    const auto& targets = available.usable.at(program_.bind.level);
    std::vector<std::uint32_t> ranks_in(targets.size());
    for (const IdSet& cpu : available.cpus) ranks_in[object_with(cpu, targets)] += load_of(cpu, &bound);
    std::ranges::stable_sort(cpus, {}, [&](auto cpu) { return ranks_in[object_with(available.cpus[cpu], targets)]; });
  }
  std::ranges::stable_sort(cpus, {}, [&](auto cpu) { return loads[cpu]; });
  if (program_.bind.order == CpuOrder::unsplit && cpus_per_rank() > 1) {
    std::vector<std::uint32_t> least = cpus;
    std::erase_if(least, [&](auto cpu) { return loads[cpu] > loads[cpus.front()]; });
    for (const auto& levels : {std::vector{Level::numa, Level::package}, {Level::package}, {Level::numa}}) {
      if (auto together = first_within(levels, least, cpus_per_rank(), available); !together.empty()) return together;
    }
  }
  cpus.resize(std::min<std::size_t>(cpus.size(), cpus_per_rank()));
  return cpus;
}

bool Binder::bind_rank(const AvailableCpus& available, std::uint32_t object, HostBindings& bound) const {
  const auto chosen = next_cpus(available, object, bound);
  if (chosen.size() < cpus_per_rank()) return false;
  if (load_of(available.cpus[chosen.back()], &bound) > 0 && !program_.bind.overload_allowed) return false;
  IdSet pus;
  for (const auto cpu : chosen) pus.insert(available.cpus[cpu]);
  add_rank(available, std::move(pus), bound);
  return true;
}

void Binder::add_rank(const AvailableCpus& available, IdSet pus, HostBindings& bound) const {
  for (const auto pu : pus) ++bound.loads[pu];
  if (program_.bind.level > cpu_level()) pus = covering(available.usable.at(program_.bind.level), pus);
  bound.of_ranks.push_back({Binding::Kind::given, std::move(pus)});
}

const HostBindings* Binder::bind(const AvailableCpus& available, const std::vector<std::uint32_t>& objects,
                                 bool may_unbind) {
  if (const auto known = bound_to_objects_.find(
          std::tuple<const AvailableCpus*, const std::vector<std::uint32_t>&, bool>(&available, objects, may_unbind));
      known != bound_to_objects_.end())
    return known->second;
  HostBindings& bound = start_bindings(available);
  const HostBindings* result = &bound;
  for (const auto object : objects) {
    if (bind_rank(available, object, bound)) continue;
    if (!may_unbind) throw overloaded(program_, std::ranges::count(objects, object), available, object);
    result = leave_unbound(available, static_cast<std::uint32_t>(objects.size()), Binding::Kind::none);
    break;
  }
  return bound_to_objects_[{&available, objects, may_unbind}] = result;
}

const HostBindings* Binder::pin(const AvailableCpus& available, std::span<const IdSet> pus) {
  HostBindings& bound = start_bindings(available);
  for (const IdSet& chosen : pus) {
    const IdSet& all = available.whole->at(Level::host)[0];
    if (chosen.empty() || (chosen & all) != chosen) {
      throw usage_error(concat("the mapping by ", program_.map.by, " gives a rank hardware threads {",
                               chosen.to_string(), "}, but the host allows ", all.to_string()),
                        "ask for fewer ranks or CPUs, or give --bind-to none");
    }
    if (available.usable.at(Level::host).empty() || (chosen & available.usable.at(Level::host)[0]) != chosen)
      throw usage_error(concat("hardware threads ", chosen.to_string(), " are not free"));
    for (const auto pu : chosen) ++bound.loads[pu];
    bound.of_ranks.push_back({Binding::Kind::given, chosen});
  }
  return &bound;
}

const HostBindings* Binder::pin_and_widen(const AvailableCpus& available, std::span<const IdSet> pus) {
  HostBindings& bound = start_bindings(available);
  for (const IdSet& chosen : pus) add_rank(available, chosen, bound);
  return &bound;
}

const HostBindings* Binder::leave_unbound(const AvailableCpus& available, std::uint32_t ranks, Binding::Kind kind) {
  const HostBindings*& known = unbound_[{&available, ranks, kind}];
  if (known == nullptr) {
    HostBindings& bound = start_bindings(available);
    bound.of_ranks.resize(ranks, {kind});
    known = &bound;
  }
  return known;
}

}  // namespace muster::placement
