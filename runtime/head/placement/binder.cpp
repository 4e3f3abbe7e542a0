#include "runtime/head/placement/binder.hpp"

#include <algorithm>

#include "framework/hardware/topology.hpp"
#include "runtime/head/placement/refusal.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::placement {

namespace {

std::uint32_t load_of(const IdSet& cpu, const Claims* claims) {
  std::uint32_t load = 0;
  if (claims == nullptr || claims->loads.empty()) return load;
  for (const auto pu : cpu) load = std::max(load, claims->loads[pu]);
  return load;
}

}  // namespace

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
  Claims& claims = store_.emplace_back(layout.claims != nullptr ? *layout.claims : Claims());
  if (layout.whole != nullptr) claims.loads.resize(layout.whole->at(Level::hwthread).size());
  return claims;
}

bool Binder::claim(const Layout& layout, std::uint32_t object, Claims& claims) const {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> by_load;
  for (const auto cpu : layout.cpus_in[object]) by_load.emplace_back(load_of(layout.cpus[cpu], &claims), cpu);
  if (by_load.size() < cpus_per_rank()) return false;
  const auto chosen = std::span(by_load).first(cpus_per_rank());
  std::ranges::partial_sort(by_load, by_load.begin() + cpus_per_rank());
  if (chosen.back().first > 0 && !program_.bind.overload_allowed) return false;
  IdSet pus;
  for (const auto& [load, cpu] : chosen) pus.insert(layout.cpus[cpu]);
  for (const auto pu : pus) ++claims.loads[pu];
  if (program_.bind.level > cpu_level()) pus = covering(layout.usable.at(program_.bind.level), pus);
  claims.bindings.push_back({Binding::Kind::given, std::move(pus)});
  return true;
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

const Claims* Binder::leave_unbound(const Layout& layout, std::uint32_t ranks, Binding::Kind kind) {
  const Claims*& known = unbound_[{&layout, ranks, kind}];
  if (known == nullptr) {
    Claims& claims = copy_of(layout);
    claims.bindings.resize(claims.bindings.size() + ranks, {kind});
    known = &claims;
  }
  return known;
}

}  // namespace muster::placement
