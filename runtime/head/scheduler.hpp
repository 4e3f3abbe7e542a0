// Decides which queued job runs next: in order, but a job that fits may pass one that does not, a bounded number of
// times.
//
// These invariants hold:
// 1. From add() until it starts or is removed, a job is in exactly one of the queues. Each queue is ordered by id.
// 2. Jobs start only in run(), which is called from the loop, so no caller sees a job start under it. Whatever frees
//    slots or changes the hosts must call wake().
// 3. Spawned jobs and restarts go first, then the waiting jobs, and then new ones. The first waiting job is passed by
//    at most `most_passes` later submissions, so a large job does not starve.
// 4. A job that is suspended, or comes after unfinished jobs, holds no other up.
// 5. A new job is tried once even if it may not start yet, so one that can never fit is refused without a wait.
// 6. One run() tries a bounded number of new jobs, and of waiting jobs that do not fit, however long the queue is.
#pragma once

#include <map>

#include "runtime/head/job.hpp"

namespace muster::head {

class Scheduler {
 public:
  explicit Scheduler(Dvm& dvm) : dvm_(dvm) {}

  void add(Job& job);
  /// The job has ended, in the queue or after running.
  void remove(const Job& job);
  /// A job that is suspended in the queue does not start, and holds no other up.
  void suspend(Job& job);
  void resume(Job& job);
  /// Call it when one of the jobs that `job` comes after has succeeded.
  void reconsider(Job& job);
  /// Something has changed: look again, once the caller has returned to the loop.
  void wake();

 private:
  using Queue = std::map<JobId, Job*>;

  enum class Decision : std::uint8_t {
    started,
    finished,  ///< it has left the queue and holds nothing: it was refused, or is a dry run
    must_wait,
    dependent,  ///< it comes after jobs that have yet to succeed
    unknown,    ///< the hosts have yet to tell what its placement needs
  };

  void run();
  void run_urgent();
  void run_waiting();
  void run_new();
  Decision try_job(Job& job, bool may_start);
  void try_restart(Job& job);
  void start(Job& job, placement::Placement placement, Duration placing_began);
  bool knows_enough(const Job& job);
  void check_descriptors(const client::Submit& request) const;
  placement::Pool::Outcome place(const Job& job) const;
  bool dequeue(JobId id);
  bool may_pass() const;
  void count_pass();

  Dvm& dvm_;
  /// Not yet checked against the hosts.
  Queue new_;
  Queue waiting_;
  /// Spawned jobs and restarts. Their submissions hold slots meanwhile, so they go first.
  Queue urgent_;
  Queue suspended_;
  /// Jobs that come after others, by --after.
  Queue dependent_;
  std::size_t running_ = 0;
  /// How often the first waiting job has been passed.
  JobId passed_job_ = 0;
  unsigned passes_ = 0;
  Handle wakeup_;
};

}  // namespace muster::head
