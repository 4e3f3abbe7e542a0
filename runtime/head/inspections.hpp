// Asks a job's hosts about its ranks' processes. Each survey calls back once, from the loop; dropping its handle
// cancels it, and may be done from inside that call.
#pragma once

#include "runtime/head/job.hpp"

namespace muster::head {

/// Leaves out jobs that are not placed, and does not ask the hosts in `skipped`.
[[nodiscard]] Handle survey_stacks(Dvm& dvm, std::span<const Job* const> jobs, stacks::SampleOptions question,
                                   const IdSet& skipped, std::function<void(std::vector<protocol::JobStacks>)> done);

/// For a job that is placed. It waits until the hosts have started their ranks.
[[nodiscard]] Handle survey_processes(Dvm& dvm, const Job& job, std::function<void(client::ProcessTable)> done);

}  // namespace muster::head
