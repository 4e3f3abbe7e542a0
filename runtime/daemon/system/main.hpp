// The life of a daemon process that is not the head.
#pragma once

#include <muster/ras.hpp>
#include <string>

#include "framework/mca/settings.hpp"
#include "runtime/link/contact.hpp"

namespace muster::daemon {

/// `muster daemon WHO`, as a launch agent runs it: the briefing comes on standard input. Returns the exit status.
int run_launched(const std::string& who);

/// `muster join`: serves the head at `head` as `host` until the DVM stops, and returns the exit status. If the head
/// cannot be reached, or refuses, it says why and returns 125.
int run_joined(const mca::Settings& settings, const Bytes& key, const link::Contact& head, const Host& host);

}  // namespace muster::daemon
