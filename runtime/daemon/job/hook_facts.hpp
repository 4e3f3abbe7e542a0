// What hooks are told of a job and its ranks on this host.
#pragma once

#include <muster/jobhook.h>

#include "runtime/daemon/job/assignment.hpp"

namespace muster::daemon {

/// The texts in the facts last as long as this object does.
class HookFacts {
 public:
  explicit HookFacts(const Assignment& job);

  muster_job_facts of_job() const;
  muster_rank_facts of_rank(Rank rank) const;
  /// See muster_rank_cores().
  std::uint32_t cores_of(std::uint32_t local_rank);

 private:
  const Assignment& job_;
  const std::string name_ = job_.view->name();
  const std::uint32_t host_ = job_.view->local_host().value_or(0);
  const std::uint32_t host_rank_ = job_.view->layout().map.order_of(host_);
  const char* gpu_vendor_ = nullptr;
  /// Both are by local rank. `cores_` is empty until a hook asks.
  std::vector<std::string> gpus_;
  std::vector<std::uint32_t> cores_;
};

}  // namespace muster::daemon
