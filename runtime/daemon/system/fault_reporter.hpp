// How a worker's keeper tells the head of a plugin that has crashed or blocked the daemon. See overlay::KeeperDesk.
#pragma once

#include "runtime/daemon/system/main.hpp"

namespace muster::daemon {

/// What a keeper must know of its daemon's welcome.
struct HeadAddress {
  protocol::DaemonId id = 0;
  link::Contact head;
};

/// Fatal news is offered once. For a stall it blocks until the daemon is to end: the head says so, or has died.
/// `broken_transport` is left out.
void report_fault(const WorkerSetup& setup, HeadAddress to, const protocol::PluginFault& fault,
                  std::string_view broken_transport);

}  // namespace muster::daemon
