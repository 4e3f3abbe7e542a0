// Ends a submission that has run out of time or has stalled, and first shows where its ranks were.
//
// A stall is found by asking the hosts again and again. Each says only whether its ranks have written or computed, so
// the answers merge, and the head's work does not grow with the job.
#pragma once

#include "runtime/head/job.hpp"

namespace muster::head {

class Jobs;

class TimeoutMonitor {
 public:
  TimeoutMonitor(Dvm& dvm, Jobs& jobs, Submission& submission) : dvm_(dvm), jobs_(jobs), submission_(submission) {}

  /// The time limit is the submission's, so only the first of its jobs' calls counts.
  void time_is_up();
  void watch_for_stall(Duration limit);

 private:
  using Report = std::vector<protocol::JobStacks>;

  std::vector<const Job*> members() const;
  IdSet busy_daemons() const;
  bool is_any_examined() const;
  Handle take_stacks(const IdSet& skipped, std::function<void(Report)> done) const;
  void show(Report report) const;

  Duration period() const;
  void look_later(bool has_progressed);
  void look(const std::function<void(bool has_progressed)>& done);
  void end_for_stall();

  Dvm& dvm_;
  Jobs& jobs_;
  Submission& submission_;
  Handle timing_out_;

  Duration stall_limit_{};
  Duration quiet_since_{};
  unsigned quiet_looks_ = 0;
  Handle stall_step_;
};

}  // namespace muster::head
