#include "runtime/head/placement/plan.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace muster::placement {

namespace {

/// `serials` has each host's Node::serial.
std::vector<IdSet::Range> listed_order_of(const std::vector<std::uint32_t>& serials) {
  std::vector<std::uint32_t> hosts(serials.size());
  std::iota(hosts.begin(), hosts.end(), 0);
  std::ranges::sort(hosts, {}, [&serials](auto host) { return serials[host]; });
  std::vector<IdSet::Range> runs;
  for (const auto host : hosts) {
    if (runs.empty() || runs.back().end != host) runs.push_back({host, host});
    ++runs.back().end;
  }
  return runs;
}

}  // namespace

protocol::client::Plan plan_of(const Pool& pool, const Placement& placement) {
  protocol::client::Plan plan{.map = placement.map};
  std::vector<std::uint32_t> serials;
  // Like nodes point to one Topology and one Devices. These give the positions of their entries in the plan.
  std::map<const Topology*, std::size_t> topologies;
  std::map<std::pair<const Devices*, Bytes>, std::size_t> devices;
  for (const Reservation& reservation : placement.reservations) {
    const auto host = static_cast<std::uint32_t>(serials.size());
    const Node* node = pool.find(reservation.node);
    if (node == nullptr) throw Error("a host of the job has left");
    serials.push_back(node->serial);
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
  plan.listed_order = listed_order_of(serials);
  return plan;
}

}  // namespace muster::placement
