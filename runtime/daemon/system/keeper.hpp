// A daemon's parent outlives it, and speaks for it if a plugin has crashed or blocked it. Each of the two cleans up
// if the other dies.
#pragma once

#include <functional>
#include <muster/descriptor.hpp>
#include <muster/loop.hpp>

#include "framework/mca/call_record.hpp"
#include "runtime/daemon/scratch.hpp"

namespace muster::daemon {

struct KeeperOptions {
  /// A daemon that stays stopped, or inside one call of a plugin, for so long is killed.
  Duration patience;
  /// Afterwards it has the last words, if a plugin has ended the daemon.
  mca::CallRecord& record;
  /// Optional. A plugin has not returned for half a second; or, with nothing, it has now.
  std::function<void(const std::optional<Error>& stall)> on_stall;
  /// Takes a stall or the last words to the record's return address, if it has one. It runs in a child, which is killed
  /// when the stall is over. If it returns, the daemon is to end.
  std::function<void(const Error& why, bool is_fatal)> report;
};

/// Forks, and runs `body` in the child, whose descriptor becomes readable when the keeper has died. The parent passes
/// ending signals on, cleans up, and returns the exit status.
int run_under_keeper(const Scratch& scratch, const KeeperOptions& options,
                     const std::function<int(Descriptor keeper)>& body);

/// For a process that plays the keeper itself: call the first before forking, and the second once the child has
/// been reaped. `inherited` are the children that this process had before, which are none of Muster's business.
std::vector<pid_t> become_keeper();
void clean_up_after(const Scratch& scratch, const std::vector<pid_t>& inherited);

/// Those that end a daemon. One that it was started to ignore, by nohup or in a scheduler's step, is not among them.
std::vector<int> signals_to_leave();

}  // namespace muster::daemon
