// The hosts of a plan in groups, so that what is shown of a host's ranks is worked out once for each group.
#pragma once

#include <vector>

#include "runtime/protocol/client.hpp"

namespace muster::cli {

/// Hosts with the same hardware, whose local ranks have the same bindings and devices.
struct LikeHosts {
  /// Their numbers in the plan, in the order in which they were listed.
  std::vector<std::uint32_t> hosts;
  /// Both point into the plan, and are null if it has no entry for these hosts.
  const Topology* topology = nullptr;
  const protocol::client::Plan::HostDevices* devices = nullptr;
  /// The hardware threads of each local rank, or none if it is unbound. A default binding is as the daemon will make
  /// it.
  std::vector<IdSet> pus;
};

/// In the order in which their first hosts were listed.
std::vector<LikeHosts> like_hosts_in(const protocol::client::Plan& plan);

}  // namespace muster::cli
