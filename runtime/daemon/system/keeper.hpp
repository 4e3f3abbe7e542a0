// A daemon's parent, the keeper, outlives it. Both are subreapers, and each kills all that is left if the other dies.
//
// A daemon that a plugin has crashed or blocked cannot report that, so its keeper does. The two share a mca::CallRecord
// in memory. A plugin is any component that is not built in.
//
// 1. Until the daemon opens a plugin, it notes no call, installs no handler and wakes nobody. After that it signals the
//    keeper at the first call. The keeper then looks at the record every 250 ms, until a look finds no new call.
// 2. Only the loop's thread writes calls into the record, and a forked child never does. So a hook that dies in its own
//    process is not taken for the daemon.
// 3. A hang is counted in looks, and only while the daemon is not stopped, so Ctrl-Z and debuggers accuse no plugin. A
//    daemon that stays stopped for runtime_host_timeout is killed all the same.
// 4. The first last words in the record count. A worker that has crashed keeps its links open for up to 3 s, until the
//    head has those words, so the cause arrives before the death. The worker then dies of its own signal.
// 5. A call that has lasted 2 s, or a quarter of runtime_host_timeout if that is less, is reported to the head. The
//    report holds while the keeper's link to the head is open. The keeper closes the link when the call returns, and
//    dials again if anything else closes it.
// 6. The keeper kills the daemon when a call has lasted runtime_host_timeout. It waits only 3 s once the daemon must
//    end: because the head says so, the head has died, or a signal has come.
// 7. A keeper that cannot dial, before the Welcome or behind a tunnel, writes to standard error, and the launcher
//    quotes the agent. A standing head's keeper writes to the log, where clients look.
// 8. An exception that reaches a worker's loop needs no keeper: the daemon gives it in its Farewell, and ends its jobs
//    in order.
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
  /// After run_under_keeper() it has the last words, if a plugin has ended the daemon.
  mca::CallRecord& record;
  /// Optional. Called when a plugin has not returned for half a second, and again, with nothing, when it has returned.
  std::function<void(const std::optional<Error>& stall)> on_stall;
  /// Optional. Sends a stall or the last words to the record's return address, if there is one. It runs in a child of
  /// the keeper, which is killed when the stall is over. If it returns, the daemon must end.
  std::function<void(const Error& why, bool is_fatal)> report;
};

/// Forks, and runs `body` in the child, whose descriptor becomes readable when the keeper has died. The parent passes
/// ending signals on, cleans up, and returns the exit status.
int run_under_keeper(const Scratch& scratch, const KeeperOptions& options,
                     const std::function<int(Descriptor keeper)>& body);

/// For a process that plays the keeper itself: call the first before forking, and the second once the child has
/// been reaped. `inherited` are the children that this process had before, which are left alone.
std::vector<pid_t> become_keeper();
void clean_up_after(const Scratch& scratch, const std::vector<pid_t>& inherited);

/// The signals that end a daemon, without any that it was started to ignore, as by nohup or in a scheduler's step.
std::vector<int> signals_to_leave();

}  // namespace muster::daemon
