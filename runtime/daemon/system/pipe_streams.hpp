// A rank's streams on real pipes, or on a pty.
#pragma once

#include "runtime/daemon/machine.hpp"

namespace muster::daemon {

std::unique_ptr<RankStreams> open_pipe_streams(Loop& loop, RankStreams::Options options,
                                               RankStreams::Handlers handlers);

}  // namespace muster::daemon
