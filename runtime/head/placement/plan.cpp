#include "runtime/head/placement/plan.hpp"

#include <algorithm>
#include <map>

namespace muster::placement {

namespace {

std::vector<IdSet::Range> listed_order_of(const std::vector<const Node*>& nodes) {
  // The pool keeps its nodes in one array, in the order in which they were listed.
  std::vector<std::pair<const Node*, std::uint32_t>> hosts;
  hosts.reserve(nodes.size());
  for (const Node* node : nodes) hosts.emplace_back(node, hosts.size());
  std::ranges::sort(hosts);
  std::vector<IdSet::Range> runs;
  for (const auto& [place, host] : hosts) {
    if (runs.empty() || runs.back().end != host) runs.push_back({host, host});
    ++runs.back().end;
  }
  return runs;
}

}  // namespace

protocol::client::Plan plan_of(const Pool& pool, const Placement& placement) {
  protocol::client::Plan plan{.map = placement.map};
  std::vector<const Node*> nodes;
  // Like nodes point to one Topology and one Devices. These give the positions of their entries in the plan.
  std::map<const Topology*, std::size_t> topologies;
  std::map<std::pair<const Devices*, Bytes>, std::size_t> devices;
  for (const Reservation& reservation : placement.reservations) {
    const auto host = static_cast<std::uint32_t>(nodes.size());
    const Node* node = nodes.emplace_back(pool.find(reservation.node));
    if (node == nullptr) throw Error("a host of the job has left");
    plan.hosts.push_back(node->host.name);
    if (node->topology) {
      const auto [entry, is_new] = topologies.try_emplace(node->topology.get(), topologies.size());
      if (is_new) plan.topologies.push_back({.topology = *entry->first});
      plan.topologies[entry->second].hosts.insert(host);
    }
    if (!reservation.devices.empty()) {
      const auto [entry, is_new] =
          devices.try_emplace({node->devices.get(), encode(reservation.devices)}, devices.size());
      if (is_new) plan.devices.push_back({.devices = *node->devices, .of_ranks = reservation.devices});
      plan.devices[entry->second].hosts.insert(host);
    }
  }
  plan.listed_order = listed_order_of(nodes);
  return plan;
}

}  // namespace muster::placement
