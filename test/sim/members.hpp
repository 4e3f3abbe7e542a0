// Members of collectives, each on a simulated host of its own. Their messages arrive in any order.
#pragma once

#include <deque>

#include "framework/collective/collectives.hpp"
#include "framework/os/no_processes.hpp"
#include "test/sim/network.hpp"
#include "test/support/values.hpp"

namespace muster::sim {

/// A simulated host with a registry. Its log lines are added to `printed`.
struct Station {
  Station(Node& own, mca::Catalog& catalog, const test::Values& values, std::string& printed);

  Node& node;
  NoProcesses processes;
  mca::Services services;
  mca::Registry registry;
};

class Members {
 public:
  /// `odd` gives some members further parameters.
  Members(mca::Catalog& catalog, const test::Values& values, std::uint32_t count, std::uint64_t seed,
          const std::map<std::uint32_t, test::Values>& odd = {});

  std::uint32_t size() const { return static_cast<std::uint32_t>(stations_.size()); }
  Node& node(std::uint32_t host) { return stations_[host].node; }
  collective::Collectives& at(std::uint32_t host) { return collectives_[host]; }
  /// That host's place in a group of some of the hosts, or of all.
  collective::Membership membership(std::uint32_t host, std::uint64_t group, const IdSet& hosts);
  collective::Membership membership(std::uint32_t host) { return membership(host, 0, IdSet::between(0, size())); }
  Traffic traffic();

  Network network;
  /// All lines of all logs.
  std::string printed;

 private:
  std::deque<Station> stations_;
  std::deque<collective::Collectives> collectives_;
};

}  // namespace muster::sim
