// Holds the result of a job or batch back until its own client has written the output, which may yet fail.
#pragma once

#include <map>
#include <muster/interface.hpp>
#include <muster/job.hpp>
#include <vector>

namespace muster::head {

class WrittenOutput {
 public:
  void expect(JobId job) { waiters_[job]; }

  /// Calls back at once for a job that is not expected.
  void await(JobId job, Callback on_written) {
    const auto expected = waiters_.find(job);
    if (expected == waiters_.end()) return on_written();
    expected->second.push_back(std::move(on_written));
  }

  void confirm(JobId job) {
    const auto expected = waiters_.extract(job);
    if (!expected) return;
    for (const Callback& on_written : expected.mapped()) on_written();
  }

 private:
  std::map<JobId, std::vector<Callback>> waiters_;
};

}  // namespace muster::head
