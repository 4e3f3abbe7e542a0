// Answers the head's questions about what the ranks of some jobs on this host are doing.
#pragma once

#include "runtime/daemon/job/local_job.hpp"

namespace muster::daemon {

/// Both functions use the jobs only until they return, and call back from the loop.
[[nodiscard]] Handle sample_stacks(DaemonContext& daemon, std::span<LocalJob* const> jobs,
                                   stacks::SampleOptions question,
                                   std::function<void(std::vector<protocol::Tally>)> done);

/// Whether any rank has written since the last such question, or computes now. Fails if that cannot be told.
[[nodiscard]] Handle look_for_progress(DaemonContext& daemon, std::span<LocalJob* const> jobs, Duration patience,
                                       std::function<void(Result<bool>)> done);

}  // namespace muster::daemon
