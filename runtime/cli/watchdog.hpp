// Keeps --timeout and Ctrl-C working while the client's main thread is blocked on a file, as on a dead file server.
//
// Such a wait runs no signal handler and ends only with the process. So a second thread looks on, and when the time is
// up it names the file and exits. A head takes that like any other death of its client. Like a signal's disposition,
// the watchdog belongs to the whole process. A forked child starts without one.
#pragma once

#include <muster/error.hpp>
#include <muster/loop.hpp>

#include "framework/mca/registry.hpp"

namespace muster::cli::watchdog {

/// From now on, no single wait for a file may outlast the limit, or delay a signal that ends Muster. A limit of 0 is
/// none.
void start(Duration limit);
/// As start(), and until end_preparation() all time counts against the limit. Without a limit it does nothing: the
/// caller must then leave the signals their default action, which does end a wait for a file.
void start_preparation(Duration limit);
void end_preparation();
/// Muster is ending for the reason `why`. From now on, a wait of 2 s for a file makes the process exit with that error.
void expect_exit(const Error& why);
void stop();
/// Once this process has opened a plugin, names any that crashes, or that blocks for longer than a file may. A call
/// that merely outlasts the host timeout gets a warning.
void watch_plugins(mca::Registry& registry);

}  // namespace muster::cli::watchdog
