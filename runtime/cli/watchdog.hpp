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

/// No single wait for a file may outlast the limit, unless that is 0, or hold up a signal that ends Muster.
void start(Duration limit);
/// The same, and until end_preparation() all time counts against the limit. Without a limit it does nothing: the
/// caller must leave the signals their default action meanwhile, which does end such a wait.
void start_preparation(Duration limit);
void end_preparation();
/// Muster is ending for that reason, and waits for no file longer than a moment.
void expect_exit(const Error& why);
void stop();
/// From the first plugin that this process opens on: names one that crashes, or that does not return within those
/// limits. After the host timeout it only warns.
void watch_plugins(mca::Registry& registry);

}  // namespace muster::cli::watchdog
