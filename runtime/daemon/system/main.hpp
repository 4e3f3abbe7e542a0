// The life of a daemon process that is not the head.
#pragma once

#include <muster/ras.hpp>
#include <string>

#include "runtime/daemon/system/system.hpp"
#include "runtime/link/contact.hpp"

namespace muster::daemon {

/// `muster daemon WHO`, as a launch agent runs it: the briefing comes on standard input. Returns the exit status.
int run_launched(const std::string& who);

/// `muster join`: serves the head at `head` as `host` until the DVM stops, and returns the exit status. If the head
/// cannot be reached, or refuses, that is a failure with the status 125.
int run_joined(System& system, const Bytes& key, const link::Contact& head, const Host& host);

}  // namespace muster::daemon
