// The launch message of a job that has been placed.
#pragma once

#include "runtime/head/dvm.hpp"
#include "runtime/head/submission.hpp"

namespace muster::head {

/// Which rank has spawned a job, and what the job inherits from it.
struct SpawnOrigin {
  RankName parent;
  std::uint32_t universe_size = 0;
  std::vector<NamedValue> inheritance;
  /// Called once: when all ranks have started, or with the error that kept them from starting.
  std::function<void(Result<JobId>)> reply;
};

/// Without the hooks' plan and the odls component's data. The inheritance is moved out of `origin`, which may be null.
protocol::Launch launch_order_for(Dvm& dvm, JobId job, Submission& submission, const client::Submit& request,
                                  const placement::Placement& placed, SpawnOrigin* origin);

}  // namespace muster::head
