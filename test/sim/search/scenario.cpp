#include "test/sim/search/scenario.hpp"

namespace muster::sim {

bool Fault::separates(HostNumber one, HostNumber other) const {
  if (kind == Kind::reset) return false;
  return (host == one && peer.value_or(other) == other) || (host == other && peer.value_or(one) == one);
}

Duration Scenario::end_of_faults() const {
  Duration end{};
  for (const Fault& fault : faults) end = std::max(end, fault.last_change());
  return end;
}

/// A daemon cuts the hosts below it into even blocks, and the first host of each block is its child.
HostNumber Scenario::parent_of(HostNumber host) const {
  HostNumber parent = 0;
  for (std::uint32_t below = blueprint.hosts;;) {
    const std::uint32_t blocks = std::min(below, fan_out);
    const auto first_of = [&](std::uint32_t block) { return parent + 1 + block * below / blocks; };
    std::uint32_t block = 0;
    while (first_of(block + 1) <= host) ++block;
    const HostNumber child = first_of(block);
    if (child == host) return parent;
    below = first_of(block + 1) - child - 1;
    parent = child;
  }
}

IdSet Scenario::may_be_lost() const {
  IdSet hosts;
  std::vector<Duration> at_risk_from(blueprint.hosts + 1, Duration::max());
  for (HostNumber host = 1; host <= blueprint.hosts; ++host) {
    const auto leave = std::ranges::find(leaves, host, &Leave::host);
    // A host that comes back may get any other host that has come back as its parent.
    const bool comes_back = leave != leaves.end() && leave->grown;
    const Duration orphaned = comes_back ? Duration() : at_risk_from[parent_of(host)];
    if (leave != leaves.end()) at_risk_from[host] = leave->drained;
    for (const Fault& fault : faults) {
      const bool hides_head = fault.separates(host, 0);
      const bool too_long =
          fault.length > longest_harmless() && (hides_head || fault.host == host || fault.peer == host);
      if (!too_long && !(hides_head && fault.at + fault.length > orphaned)) continue;
      at_risk_from[host] = std::min(at_risk_from[host], fault.at);
      hosts.insert(host);
    }
  }
  return hosts;
}

}  // namespace muster::sim
