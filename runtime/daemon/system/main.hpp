// The life of a daemon process that is not the head.
#pragma once

#include <muster/ras.hpp>
#include <string>

#include "runtime/daemon/system/system.hpp"
#include "runtime/link/contact.hpp"
#include "runtime/protocol/tree.hpp"

namespace muster::daemon {

struct WorkerSetup {
  mca::Settings settings;
  Bytes key;
  /// Whom the daemon dials first. For a worker that joins it is the head.
  link::Contact contact;
  protocol::DaemonId launcher = protocol::head_id;
  protocol::Greeting::Purpose purpose;
  Environment exported;
};

/// Runs a daemon under its keeper, and returns the exit status. `prefix` starts each failure that it prints: a launcher
/// quotes those in a message of its own, while the user of `muster join` reads them as they are.
int run_daemon(WorkerSetup setup, const char* prefix);
/// Writes the error to standard error, and returns its status.
int print_failure(const Error& error, const char* prefix);

/// `muster daemon [FILE] WHO`, as a launch agent runs it: the briefing is in the file, or else on standard input.
/// Returns the exit status.
int run_launched(const std::string& who, const std::string& file);

/// `muster join`: serves the head at `head` as `host` until the DVM stops, and returns the exit status. If the head
/// cannot be reached, or refuses, that is a failure with the status 125.
int run_joined(System& system, const Bytes& key, const link::Contact& head, const Host& host);

}  // namespace muster::daemon
