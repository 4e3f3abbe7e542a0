// A daemon's parent does nothing but outlive it. Each of the two cleans up if the other dies.
#pragma once

#include <functional>
#include <muster/descriptor.hpp>
#include <muster/loop.hpp>

#include "runtime/daemon/scratch.hpp"

namespace muster::daemon {

/// Forks, and runs `body` in the child, whose descriptor becomes readable when the keeper has died. The parent passes
/// ending signals on, kills a child that stays stopped for `patience`, cleans up, and returns the exit status.
int run_under_keeper(const Scratch& scratch, Duration patience, const std::function<int(Descriptor keeper)>& body);

/// For a process that plays the keeper itself: call the first before forking, and the second once the child has
/// been reaped. `inherited` are the children that this process had before, which are none of Muster's business.
std::vector<pid_t> become_keeper();
void clean_up_after(const Scratch& scratch, const std::vector<pid_t>& inherited);

}  // namespace muster::daemon
