// Decides which queued job runs next: in order, but a job that fits may pass one that does not, a bounded number of
// times.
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
  /// A job that it comes after has succeeded.
  void reconsider(Job& job);
  /// Something has changed: look again, once the caller has returned to the loop.
  void wake();

 private:
  using Queue = std::map<JobId, Job*>;

  enum class Decision : std::uint8_t {
    started,
    finished,  ///< it has left the queue and holds nothing: it was refused, or is a dry run
    must_wait,
    dependent,  ///< it comes after other jobs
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
  /// They come after other jobs, and meanwhile hold none up.
  Queue dependent_;
  std::size_t running_ = 0;
  /// How often the first waiting job has been passed.
  JobId passed_job_ = 0;
  unsigned passes_ = 0;
  Handle wakeup_;
};

}  // namespace muster::head
