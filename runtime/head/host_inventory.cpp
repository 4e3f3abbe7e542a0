#include "runtime/head/host_inventory.hpp"

#include <algorithm>
#include <set>

#include "runtime/head/hosts.hpp"

namespace muster::head {

void HostInventory::expect(const IdSet& daemons) {
  without_topology_.insert(daemons);
  without_devices_.insert(daemons);
}

void HostInventory::add(const IdSet& daemons, protocol::HostResources resources) {
  hosts_.pool().set_cores(daemons & without_topology_, resources.cores);
  if (resources.memory > 0) hosts_.pool().set_memory(daemons, resources.memory);
  components_[std::move(resources.grpcomm_components)].insert(daemons);
}

void HostInventory::send_roster(const IdSet& newcomers) {
  std::set<std::string> all;
  for (const auto& kind : components_) all.insert(kind.first.begin(), kind.first.end());
  protocol::Roster roster;
  for (const auto& [names, daemons] : components_) {
    const IdSet present = daemons & hosts_.alive();
    for (const auto& name : all) {
      const bool lacking = !present.empty() && std::ranges::count(names, name) == 0;
      if (lacking) roster.missing.push_back({name, hosts_.records()[present[0]].host.name});
    }
  }
  const Bytes encoded = encode(roster);
  inquiries_.tell(std::exchange(roster_, encoded) == encoded ? newcomers & hosts_.alive() : hosts_.alive(), roster);
}

bool HostInventory::knows_topologies() const { return (hosts_.present() & without_topology_).empty(); }

void HostInventory::learn_topologies() {
  if (topology_failure_) throw Error(*std::exchange(topology_failure_, std::nullopt));
  if (topologies_) return;
  auto on_complete = [this] {
    topologies_.reset();
    hosts_.handlers.on_changed();
  };
  auto on_answer = [this](const IdSet& daemons, BytesView topology) {
    hosts_.pool().set_topology(daemons, topology);
    without_topology_.erase(daemons);
  };
  auto on_failure = [this](const IdSet& daemons, const Error& why) {
    topology_failure_ = why.at(hosts_.place_of(IdSet::of(daemons[0])));
  };
  topologies_ = inquiries_.ask(without_topology_ & hosts_.listed(), protocol::TellTopology{},
                               {on_complete, on_answer, on_failure});
}

/// A host that fails to find its devices counts as having none, so that jobs can still run on the other hosts.
void HostInventory::learn_devices() {
  if (devices_) return;
  auto on_complete = [this] {
    devices_.reset();
    hosts_.handlers.on_changed();
  };
  auto on_answer = [this](const IdSet& daemons, BytesView devices) {
    hosts_.pool().set_devices(daemons, devices);
    without_devices_.erase(daemons);
  };
  auto on_failure = [on_answer](const IdSet& daemons, const Error& why) {
    on_answer(daemons, encode(Devices{.origin = why.cause()}));
  };
  devices_ = inquiries_.ask(without_devices_ & hosts_.listed(), question_about_devices(),
                            {on_complete, on_answer, on_failure});
}

}  // namespace muster::head
