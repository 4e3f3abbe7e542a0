// How a worker's keeper tells the head of a plugin that has crashed or blocked the daemon. See overlay::KeeperDesk.
#pragma once

#include "runtime/daemon/system/main.hpp"

namespace muster::daemon {

/// What a keeper needs of its daemon's Welcome. The daemon leaves it in CallRecord::return_address.
struct HeadAddress {
  protocol::DaemonId id = 0;
  link::Contact head;
};

/// A fatal fault gets one dial. For a stall this blocks until the daemon must end, because the head says so or has
/// died. `broken_transport` names the plugin at fault if that is a transport, and is not used for the dial.
void report_fault(const WorkerSetup& setup, HeadAddress to, const protocol::PluginFault& fault,
                  std::string_view broken_transport);

}  // namespace muster::daemon
