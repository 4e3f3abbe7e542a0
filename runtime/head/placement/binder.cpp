#include "runtime/head/placement/binder.hpp"

#include <algorithm>

#include "framework/hardware/topology.hpp"
#include "runtime/head/placement/refusal.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::placement {

namespace {

/// The objects of a level are in the order of their hardware threads.
std::size_t object_with(const IdSet& cpu, const std::vector<IdSet>& objects) {
  const auto after = std::ranges::upper_bound(objects, cpu[0], {}, [](const IdSet& object) { return object[0]; });
  return static_cast<std::size_t>(after - objects.begin() - 1);
}

/// The first `count` in a row that lie in one object of each level; none if there are no such.
std::vector<std::uint32_t> first_within(const std::vector<Level>& levels, const std::vector<std::uint32_t>& cpus,
                                        std::size_t count, const Layout& layout) {
  for (std::size_t first = 0; first + count <= cpus.size(); ++first) {
    const auto row = std::span(cpus).subspan(first, count);
    const auto holds_row = [&](Level level) {
      const auto& objects = layout.whole->at(level);
      return object_with(layout.cpus[row.front()], objects) == object_with(layout.cpus[row.back()], objects);
    };
    if (std::ranges::all_of(levels, holds_row)) return {row.begin(), row.end()};
  }
  return {};
}

}  // namespace

std::uint32_t load_of(const IdSet& cpu, const Claims* claims) {
  std::uint32_t load = 0;
  if (claims == nullptr || claims->loads.empty()) return load;
  for (const auto pu : cpu) load = std::max(load, claims->loads[pu]);
  return load;
}

std::string_view cpu_word(const protocol::ProgramRequest& program) {
  return program.map.hwthread_cpus ? "hardware thread" : "core";
}

void Binder::choose_cpus(Layout& layout, const IdSet& held) const {
  const std::vector<IdSet>& all = layout.whole->at(cpu_level());
  if (program_.cpu_list.empty()) layout.cpus = all;
  for (const auto number : program_.cpu_list) {
    if (number >= all.size()) {
      throw usage_error(concat("--cpu-list names ", cpu_word(program_), ' ', number, ", but the host allows ",
                               wording::counted(all.size(), cpu_word(program_))),
                        "the numbers are logical ones, from 0; --dry-run draws them");
    }
    layout.cpus.push_back(all[number]);
  }
  std::erase_if(layout.cpus, [&](const IdSet& cpu) { return !(cpu & held).empty(); });
  IdSet pus;
  for (const IdSet& cpu : layout.cpus) pus.insert(cpu);
  layout.usable = restricted(*layout.whole, pus);
}

void Binder::measure(Layout& layout) const {
  const auto lacks = [&layout](Level level) { return layout.whole->at(level).empty(); };
  const Level mapped = program_.map.level;
  layout.can_bind = !lacks(mapped) && !(program_.bind.binds() && lacks(program_.bind.level));
  if (!layout.can_bind && !program_.bind.if_supported) {
    const std::string_view missing = name_of(lacks(mapped) ? mapped : program_.bind.level);
    throw usage_error(concat("the host has no ", missing),
                      concat("name another object, or give --bind-to ", missing, ":if-supported"));
  }
  layout.exclusive = layout.can_bind && program_.bind.binds() && !program_.bind.overload_allowed;
  // The objects in the order of their first CPUs, which --cpu-list may have changed.
  const std::vector<IdSet>& objects = layout.usable.at(lacks(mapped) ? Level::host : mapped);
  std::vector<std::uint32_t> object_of(layout.whole->at(Level::hwthread).size());
  for (std::uint32_t object = 0; object < objects.size(); ++object) {
    for (const auto pu : objects[object]) object_of[pu] = object;
  }
  std::map<std::uint32_t, std::size_t> positions;
  for (std::uint32_t cpu = 0; cpu < layout.cpus.size(); ++cpu) {
    const auto [position, fresh] = positions.try_emplace(object_of[layout.cpus[cpu][0]], positions.size());
    (fresh ? layout.cpus_in.emplace_back() : layout.cpus_in[position->second]).push_back(cpu);
  }
  layout.capacity = 0;
  for (const auto& cpus : layout.cpus_in) {
    const auto free = std::ranges::count(cpus, 0, [&](auto cpu) { return load_of(layout.cpus[cpu], layout.claims); });
    const auto fit = static_cast<std::uint32_t>(free) / cpus_per_rank();
    layout.room.push_back(layout.exclusive ? fit : MapHost::unlimited);
    layout.capacity += fit;
  }
}

const Layout& Binder::layout(const Topology* topology, const IdSet& held, const Claims* claims) {
  const auto [entry, fresh] = layouts_.try_emplace({topology, held.to_string(), claims});
  Layout& layout = entry->second;
  if (!fresh) return layout;
  layout.whole = topology;
  layout.claims = claims;
  if (topology == nullptr) {
    layout.room = {MapHost::unlimited};
  } else {
    choose_cpus(layout, held);
    measure(layout);
  }
  return layout;
}

Claims& Binder::copy_of(const Layout& layout) {
  Claims& claims = store_.emplace_back(Claims{.earlier = layout.claims});
  if (layout.claims != nullptr) claims.loads = layout.claims->loads;
  if (layout.whole != nullptr) claims.loads.resize(layout.whole->at(Level::hwthread).size());
  return claims;
}

/// The object's CPUs that a rank is to have, or all of them if they are too few.
std::vector<std::uint32_t> Binder::next_cpus(const Layout& layout, std::uint32_t object, const Claims& claims) const {
  std::vector<std::uint32_t> cpus = layout.cpus_in[object];
  std::vector<std::uint32_t> loads(layout.cpus.size());
  for (const auto cpu : cpus) loads[cpu] = load_of(layout.cpus[cpu], &claims);
  if (program_.bind.order == CpuOrder::spread && program_.bind.level > cpu_level()) {
    const auto& targets = layout.usable.at(program_.bind.level);
    std::vector<std::uint32_t> ranks_in(targets.size());
    for (const IdSet& cpu : layout.cpus) ranks_in[object_with(cpu, targets)] += load_of(cpu, &claims);
    std::ranges::stable_sort(cpus, {}, [&](auto cpu) { return ranks_in[object_with(layout.cpus[cpu], targets)]; });
  }
  std::ranges::stable_sort(cpus, {}, [&](auto cpu) { return loads[cpu]; });
  if (program_.bind.order == CpuOrder::unsplit && cpus_per_rank() > 1) {
    std::vector<std::uint32_t> least = cpus;
    std::erase_if(least, [&](auto cpu) { return loads[cpu] > loads[cpus.front()]; });
    for (const auto& levels : {std::vector{Level::numa, Level::package}, {Level::package}, {Level::numa}}) {
      if (auto together = first_within(levels, least, cpus_per_rank(), layout); !together.empty()) return together;
    }
  }
  cpus.resize(std::min<std::size_t>(cpus.size(), cpus_per_rank()));
  return cpus;
}

bool Binder::claim(const Layout& layout, std::uint32_t object, Claims& claims) const {
  const auto chosen = next_cpus(layout, object, claims);
  if (chosen.size() < cpus_per_rank()) return false;
  if (load_of(layout.cpus[chosen.back()], &claims) > 0 && !program_.bind.overload_allowed) return false;
  IdSet pus;
  for (const auto cpu : chosen) pus.insert(layout.cpus[cpu]);
  add_rank(layout, std::move(pus), claims);
  return true;
}

void Binder::add_rank(const Layout& layout, IdSet pus, Claims& claims) const {
  for (const auto pu : pus) ++claims.loads[pu];
  if (program_.bind.level > cpu_level()) pus = covering(layout.usable.at(program_.bind.level), pus);
  claims.bindings.push_back({Binding::Kind::given, std::move(pus)});
}

const Claims* Binder::bind(const Layout& layout, const std::vector<std::uint32_t>& objects, bool may_unbind) {
  if (const auto known =
          bound_.find(std::tuple<const Layout*, const std::vector<std::uint32_t>&, bool>(&layout, objects, may_unbind));
      known != bound_.end())
    return known->second;
  Claims& claims = copy_of(layout);
  const Claims* result = &claims;
  for (const auto object : objects) {
    if (claim(layout, object, claims)) continue;
    if (!may_unbind) throw overloaded(program_, std::ranges::count(objects, object), layout, object);
    result = leave_unbound(layout, static_cast<std::uint32_t>(objects.size()), Binding::Kind::none);
    break;
  }
  return bound_[{&layout, objects, may_unbind}] = result;
}

const Claims* Binder::pin(const Layout& layout, std::span<const IdSet> pus) {
  Claims& claims = copy_of(layout);
  for (const IdSet& chosen : pus) {
    const IdSet& all = layout.whole->at(Level::host)[0];
    if (chosen.empty() || (chosen & all) != chosen) {
      throw usage_error(concat("the mapping by ", program_.map.by, " gives a rank hardware threads {",
                               chosen.to_string(), "}, but the host allows ", all.to_string()),
                        "ask for fewer ranks or CPUs, or give --bind-to none");
    }
    if (layout.usable.at(Level::host).empty() || (chosen & layout.usable.at(Level::host)[0]) != chosen)
      throw usage_error(concat("hardware threads ", chosen.to_string(), " are not free"));
    for (const auto pu : chosen) ++claims.loads[pu];
    claims.bindings.push_back({Binding::Kind::given, chosen});
  }
  return &claims;
}

const Claims* Binder::pin_and_widen(const Layout& layout, std::span<const IdSet> pus) {
  Claims& claims = copy_of(layout);
  for (const IdSet& chosen : pus) add_rank(layout, chosen, claims);
  return &claims;
}

const Claims* Binder::leave_unbound(const Layout& layout, std::uint32_t ranks, Binding::Kind kind) {
  const Claims*& known = unbound_[{&layout, ranks, kind}];
  if (known == nullptr) {
    Claims& claims = copy_of(layout);
    claims.bindings.resize(ranks, {kind});
    known = &claims;
  }
  return known;
}

}  // namespace muster::placement
