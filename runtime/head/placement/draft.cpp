#include "runtime/head/placement/draft.hpp"

#include <algorithm>
#include <map>

#include "framework/hardware/topology.hpp"

namespace muster::placement {

namespace {

/// Hosts with the same claims, and equally alone on their node, have the same pattern and hold the same.
struct Settled {
  std::uint32_t pattern = 0;
  IdSet pus;
  bool by_default = false;
};

// The daemon's own rule counts on all the host's cores, so it holds only for a job that has the host to itself.
Settled settle(const Claims& claims, const Node& node, bool alone, BindingTable& table) {
  using enum Binding::Kind;
  std::vector<Binding> bindings;
  for (const Claims* each = &claims; each != nullptr; each = each->earlier)
    bindings.insert(bindings.end(), each->bindings.rbegin(), each->bindings.rend());
  std::ranges::reverse(bindings);
  Settled settled{.by_default =
                      alone && std::ranges::count(bindings, by_default, &Binding::kind) == std::ssize(bindings)};
  for (Binding& binding : bindings) {
    if (binding.kind == by_default && !settled.by_default) binding.kind = none;
    settled.pus.insert(binding.pus);
  }
  if (!settled.pus.empty()) settled.pus = covering(node.topology->at(Level::core), settled.pus);
  settled.pattern = table.pattern_of(std::move(bindings));
  return settled;
}

}  // namespace

void finish(Draft&& draft, Placement& placement) {
  std::vector<std::uint32_t> positions;
  for (std::uint32_t position = 0; position < draft.nodes.size(); ++position) {
    if (draft.on_node[position].ranks > 0) positions.push_back(position);
  }
  std::ranges::sort(positions, {}, [&draft](auto position) { return draft.nodes[position].number; });

  BindingTable table;
  std::map<std::pair<const Claims*, bool>, Settled> kinds;
  std::vector<std::uint32_t> host_at(draft.nodes.size());
  for (const auto position : positions) {
    const Node& node = draft.nodes[position];
    auto& [ranks, claims, devices, gpus] = draft.on_node[position];
    const bool alone = draft.company == Company::none || node.busy == 0;
    const auto [kind, fresh] = kinds.try_emplace({claims, alone});
    if (fresh) kind->second = settle(*claims, node, alone, table);
    host_at[position] = table.host_count();
    table.add_host(kind->second.pattern);
    placement.nodes.insert(node.number);
    if (!devices.empty()) devices.resize(ranks);
    placement.shares.push_back({node.number, ranks, kind->second.pus, kind->second.by_default,
                                node.free_node_ranks(ranks), std::move(devices), std::move(gpus),
                                draft.memory_per_rank});
  }
  placement.warnings = std::move(draft.warnings);
  std::vector<std::uint32_t> hosts = std::move(draft.position_of_rank);
  for (auto& host : hosts) host = host_at[host];
  placement.map = RankMap(hosts, std::move(table));
}

}  // namespace muster::placement
