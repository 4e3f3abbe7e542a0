// How a worker's keeper tells the head of a plugin that has crashed or blocked the daemon. See overlay::KeeperDesk.
#pragma once

#include "runtime/daemon/system/main.hpp"

namespace muster::daemon {

/// What a keeper must know of its daemon's welcome.
struct ReturnAddress {
  protocol::DaemonId id = 0;
  link::Contact head;
  /// Where the daemon has reached the one that welcomed it.
  link::Contact launcher;
};

/// Blocks until the daemon is wanted no more: the head has taken the news and closed the link, or the head does not
/// answer and the launcher has died. `broken_transport` is left out.
void carry_blame(const Errand& errand, ReturnAddress to, const protocol::Blame& blame,
                 std::string_view broken_transport);

}  // namespace muster::daemon
