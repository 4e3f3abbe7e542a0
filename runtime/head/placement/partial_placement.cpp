#include "runtime/head/placement/partial_placement.hpp"

#include <algorithm>
#include <map>

#include "framework/hardware/topology.hpp"

namespace muster::placement {

namespace {

/// A host's pattern in the BindingTable, and the cores that the job holds there. It depends only on the HostBindings
/// and on whether the job is alone on the host, so it is worked out once for each such pair.
struct FinalBindings {
  std::uint32_t pattern = 0;
  IdSet pus;
  bool by_default = false;
};

/// The daemon's default binding uses all the host's cores, so only a job that is alone on the host keeps it.
FinalBindings finalize(const HostBindings& bound, const Node& node, bool alone, BindingTable& table) {
  using enum Binding::Kind;
  std::vector<Binding> bindings;
  for (const HostBindings* each = &bound; each != nullptr; each = each->earlier)
    bindings.insert(bindings.end(), each->of_ranks.rbegin(), each->of_ranks.rend());
  std::ranges::reverse(bindings);
  FinalBindings result{.by_default =
                           alone && std::ranges::count(bindings, by_default, &Binding::kind) == std::ssize(bindings)};
  for (Binding& binding : bindings) {
    if (binding.kind == by_default && !result.by_default) binding.kind = none;
    result.pus.insert(binding.pus);
  }
  if (!result.pus.empty()) result.pus = covering(node.topology->at(Level::core), result.pus);
  result.pattern = table.pattern_of(std::move(bindings));
  return result;
}

}  // namespace

void complete_placement(PartialPlacement&& partial, Placement& placement) {
  std::vector<std::uint32_t> positions;
  for (std::uint32_t position = 0; position < partial.nodes.size(); ++position) {
    if (partial.on_node[position].ranks > 0) positions.push_back(position);
  }
  std::ranges::sort(positions, {}, [&partial](auto position) { return partial.nodes[position].number; });

  BindingTable table;
  std::map<std::pair<const HostBindings*, bool>, FinalBindings> kinds;
  std::vector<std::uint32_t> host_at(partial.nodes.size());
  for (const auto position : positions) {
    const Node& node = partial.nodes[position];
    auto& [ranks, bound, devices, gpus] = partial.on_node[position];
    const bool alone = partial.occupancy == Occupancy::idle || node.busy == 0;
    const auto [kind, fresh] = kinds.try_emplace({bound, alone});
    if (fresh) kind->second = finalize(*bound, node, alone, table);
    host_at[position] = table.host_count();
    table.add_host(kind->second.pattern);
    placement.nodes.insert(node.number);
    if (!devices.empty()) devices.resize(ranks);
    placement.reservations.push_back({node.number, ranks, kind->second.pus, kind->second.by_default,
                                      node.free_node_ranks(ranks), std::move(devices), std::move(gpus),
                                      partial.memory_per_rank});
  }
  placement.warnings = std::move(partial.warnings);
  std::vector<std::uint32_t> hosts = std::move(partial.position_of_rank);
  for (auto& host : hosts) host = host_at[host];
  placement.map = RankMap(hosts, std::move(table));
}

}  // namespace muster::placement
