#include "runtime/head/placement/device_dealer.hpp"

#include "framework/hardware/gpu_lists.hpp"
#include "runtime/head/placement/attempt.hpp"
#include "runtime/head/placement/device_cpus.hpp"

namespace muster::placement {

const DeviceStock& DeviceDealer::stock_on(std::uint32_t position) {
  const Node& node = partial_.nodes[position];
  if (!node.topology || !node.devices) throw TopologyUnknown();
  GpuHolds holds = program_.devices.is_the_jobs_alone ? GpuHolds() : partial_.on_node[position].gpus;
  if (partial_.occupancy != Occupancy::idle) holds.add(node.gpus);
  // Lists of GPUs apply where their variables do: the submitter's on its own host, and those of -x on all hosts.
  Environment lists = node.is_own ? submitters_lists_ : Environment();
  override_gpu_lists(lists, program_.devices.lists);
  return stocks_
      .try_emplace({node.topology.get(), node.devices.get(), node.is_own, holds}, program_.devices, node, lists, holds)
      .first->second;
}

const HostBindings* DeviceDealer::deal_and_bind(std::uint32_t position, std::uint32_t ranks,
                                                const AvailableCpus& free) {
  const DeviceStock& stock = stock_on(position);
  const auto [known, is_new] = bound_.try_emplace({&stock, &free, ranks});
  auto& [groups, bound] = known->second;
  if (is_new) {
    groups = stock.deal(ranks, [&](const DeviceGroup& group) { return has_cpus_beside(program_, free, group); });
    if (const auto pus = cpus_beside(program_, free, groups); !pus.empty()) bound = binder_.pin_and_widen(free, pus);
  }
  if (bound != nullptr) give(position, groups);
  return bound;
}

void DeviceDealer::deal(std::uint32_t position, const HostBindings& bound) {
  const DeviceStock& stock = stock_on(position);
  const bool are_bound = bound.of_ranks.front().kind == Binding::Kind::given;
  give(position,
       are_bound ? stock.deal_beside(bound.of_ranks) : stock.deal(static_cast<std::uint32_t>(bound.of_ranks.size())));
}

void DeviceDealer::give(std::uint32_t position, const std::vector<const DeviceGroup*>& groups) {
  PartialPlacement::OnNode& on_node = partial_.on_node[position];
  on_node.devices.resize(on_node.ranks);
  for (const DeviceGroup* group : groups) {
    on_node.devices.push_back(group->devices);
    for (const auto gpu : group->devices.gpus)
      on_node.gpus.add(gpu, program_.devices.is_the_jobs_alone ? 1 : program_.devices.ranks_each);
  }
}

}  // namespace muster::placement
