#include "runtime/cli/output/like_hosts.hpp"

#include <map>
#include <tuple>

namespace muster::cli {

namespace {

using protocol::client::Plan;

/// For each host, the entry that names it, or null.
template <class Entry>
std::vector<const Entry*> entries_by_host(const std::vector<Entry>& entries, std::uint32_t host_count) {
  std::vector<const Entry*> by_host(host_count);
  for (const Entry& entry : entries) {
    for (const auto host : entry.hosts) by_host.at(host) = &entry;
  }
  return by_host;
}

std::vector<IdSet> pus_on(const RankMap& map, std::uint32_t host, const Topology* topology) {
  std::vector<Binding> bindings = map.bindings_on(host);
  std::vector<IdSet> pus;
  pus.reserve(bindings.size());
  for (Binding& binding : bindings) {
    if (binding.kind == Binding::Kind::by_default && topology != nullptr)
      binding.pus = default_binding(topology->at(Level::core), bindings.size(), pus.size());
    pus.push_back(std::move(binding.pus));
  }
  return pus;
}

}  // namespace

std::vector<LikeHosts> like_hosts_in(const Plan& plan) {
  const auto topologies = entries_by_host(plan.topologies, plan.map.host_count());
  const auto devices = entries_by_host(plan.devices, plan.map.host_count());
  std::vector<LikeHosts> groups;
  std::map<std::tuple<const Topology*, const Plan::HostDevices*, Bytes>, std::size_t> positions;
  for (const IdSet::Range run : plan.listed_order) {
    for (std::uint32_t host = run.first; host < run.end; ++host) {
      const Topology* topology = topologies.at(host) != nullptr ? &topologies[host]->topology : nullptr;
      std::vector<IdSet> pus = pus_on(plan.map, host, topology);
      const auto [position, is_new] = positions.try_emplace({topology, devices[host], encode(pus)}, groups.size());
      if (is_new) groups.push_back({.topology = topology, .devices = devices[host], .pus = std::move(pus)});
      groups[position->second].hosts.push_back(host);
    }
  }
  return groups;
}

}  // namespace muster::cli
