// The job table, and the submissions that the jobs belong to.
#pragma once

#include <map>

#include "framework/toolbox/deferred.hpp"
#include "runtime/head/history.hpp"
#include "runtime/head/job.hpp"
#include "runtime/head/scheduler.hpp"
#include "runtime/head/timeout_monitor.hpp"
#include "runtime/head/written_output.hpp"

namespace muster::head {

class Jobs {
 public:
  Jobs(Dvm& dvm, JobId last_id);

  std::function<void(JobId)> on_ended;

  void submit(const ClientPtr& client, client::Submit request);
  /// Replies through `origin`.
  void spawn(const Job& parent, client::Submit request, std::unique_ptr<SpawnOrigin> origin);

  /// Null once the job has ended.
  Job* find(JobId id) const;
  /// Throws a usage error that says whether the job has ended or has never existed.
  Job& get(JobId id) const;
  /// Like get(), for an id that a user gives, which after a restart stands for the latest attempt.
  Job& get_by_number(JobId number) const;
  /// The id of the only submission. Throws a usage error if there is none, or more than one.
  JobId only_number() const;
  const std::map<JobId, std::unique_ptr<Job>>& all() const { return jobs_; }
  IdSet ids() const;
  JobId last_id() const { return last_id_; }
  JobId take_id_for_batch(const Client& client);
  /// Throws a usage error for an id that no user has been given.
  void check_number(JobId number) const;
  /// Null once the submission has finished.
  Submission* submission_of(JobId first_job) const;

  /// The standard input of a submission's main job.
  void feed(Submission& submission, Bytes bytes) const;
  /// A signal from the job's own client. A job that is queued stays so from SIGSTOP until SIGCONT.
  void forward(Job& job, int signal);
  /// Signals all ranks of all jobs on that host.
  void signal_host(DaemonId daemon, int signal);
  void end(Submission& submission, const Error& why, Job::EndMode mode, Restartable restartable = Restartable::no);
  /// Ends a job's submission, if that has not finished, and forbids its client to retry it.
  void cancel(JobId id, const Error& why);
  /// Ends all jobs, and refuses later ones, for that reason.
  void close(const Error& why, Job::EndMode mode);
  /// Calls back with the status of the job's submission, at once if that has finished. Throws if the status is not
  /// known.
  void wait(JobId id, Submission::Waiter on_finished);
  /// Like wait(), but calls back only once the job's output is written. It takes a batch too, and never throws.
  void await_result(JobId id, const Submission::Waiter& on_known);

  History& history() { return history_; }
  WrittenOutput& written() { return written_; }

  void hosts_changed();
  void hosts_lost(const IdSet& daemons, const Error& why);

 private:
  void for_each(const IdSet& ids, const std::function<void(Job&)>& action) const;
  Job& add(const std::shared_ptr<Submission>& submission, client::Submit request, std::unique_ptr<SpawnOrigin> origin);
  Submission* submission_meant(JobId id) const;
  TimeoutMonitor& monitor_of(Submission& submission);
  void earlier_job_finished(JobId first_job, JobId earlier, const client::Finished& outcome);
  void ended(Job& job);
  bool restart(const std::shared_ptr<Submission>& submission);

  Dvm& dvm_;
  Job::Handlers handlers_;
  JobId last_id_;
  std::map<JobId, std::unique_ptr<Job>> jobs_;
  std::map<JobId, std::shared_ptr<Submission>> submissions_;
  /// By the first job, for the submissions that need one.
  std::map<JobId, TimeoutMonitor> monitors_;
  Scheduler scheduler_;
  Deferred disposal_;
  std::optional<Error> closed_;
  History history_;
  WrittenOutput written_;
  /// The ids of restarts. Users never see these, so a command that names one names no job.
  IdSet later_attempts_;
  /// Nor do the ids of the latest dry runs that have ended.
  IdSet dry_runs_;
};

}  // namespace muster::head
