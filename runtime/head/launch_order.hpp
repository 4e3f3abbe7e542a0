// The launch message of a job that has been placed.
#pragma once

#include "runtime/head/dvm.hpp"
#include "runtime/head/submission.hpp"

namespace muster::head {

/// What a spawned job has of its parent.
struct SpawnOrigin {
  RankName parent;
  std::uint32_t universe_size = 0;
  std::vector<NamedValue> inheritance;
  /// Called once: when all ranks have started, or with what kept them from it.
  std::function<void(Result<JobId>)> reply;
};

/// It lacks what components add. The origin, if any, gives up its inheritance.
protocol::Launch launch_order_for(Dvm& dvm, JobId job, Submission& submission, const client::Submit& request,
                                  const placement::Placement& placed, SpawnOrigin* origin);

}  // namespace muster::head
