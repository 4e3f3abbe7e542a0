// What a client asked to run: one job, and those that it spawns. They fail and restart together, and have one
// status.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "runtime/head/client.hpp"
#include "runtime/head/restarts.hpp"

namespace muster::head {

enum class Restartable : std::uint8_t { no, yes };

class Submission {
 public:
  using Waiter = std::function<void(const client::Finished&)>;

  Submission(const ClientPtr& owner, const client::Submit& request, JobId job)
      : ticket(request.ticket),
        first_job(job),
        environment(owner->environment),
        submitter(owner->submitter),
        batch(owner->batch),
        output_stem(request.output_stem),
        timeout(request.timeout),
        client(owner),
        main_job(job),
        restarts(request.spec.max_restarts > 0 ? std::make_unique<Restarts>(request) : nullptr) {}

  const client::Ticket ticket;
  const JobId first_job;
  const std::shared_ptr<const Environment> environment;
  const std::shared_ptr<const client::Submitter> submitter;
  /// 0 for none.
  const JobId batch;
  const std::string output_stem;
  /// 0 for none. The time counts from `started`.
  Duration timeout;
  Duration started{};
  std::weak_ptr<Client> client;
  /// The jobs that have not ended.
  IdSet jobs;
  /// These two count all of its jobs so far.
  std::uint32_t ranks_started = 0;
  IdSet daemons;
  /// How many hosts were taking jobs when it was submitted.
  std::size_t hosts_at_first = 0;
  /// Its client has been stopped by Ctrl-Z.
  bool is_suspended = false;
  /// For these two see client::Finished.
  bool forbids_retry = false;
  bool has_lost_host = false;
  /// Its failure is Hosts::startup_failure().
  bool failed_with_startup = false;
  /// The jobs of Submit::after that have yet to succeed.
  IdSet awaited;
  /// For the history: its main job's row, once that job has ended.
  client::JobRow row;
  /// The job that was not spawned: the first job, or after a restart the latest attempt.
  JobId main_job;
  /// Null without --max-restarts.
  const std::unique_ptr<Restarts> restarts;

  /// The id under which users know one of its jobs.
  JobId number_of(JobId job) const { return job == main_job ? first_job : job; }
  std::uint32_t restart_count() const { return restarts ? restarts->count() : 0; }

  void tell(const client::Event& event) const { send_to(client, event); }
  void warn(const std::string& words) const { tell(client::Notice::warning(words)); }
  /// For a warning that many ranks may cause. After some dozens of different warnings, no more are shown.
  void warn_once(const std::string& words);

  /// The first failure that was not tolerated gives the status, even if the jobs survived it.
  const std::optional<Error>& failure() const { return failure_; }
  /// The evidence for the failure that is about to be noted. It is dropped if there is an earlier failure.
  void note_evidence(std::optional<protocol::Evidence> evidence);
  /// All of a job's ranks that have failed, by their statuses.
  void note_followers(JobId number, std::map<int, IdSet> failed);
  client::Finished outcome() const { return {ticket, failure_, survived_, evidence_, forbids_retry, has_lost_host}; }
  /// A failure that --keep-going passes over.
  void survive(client::RankFailed failed);
  /// A loss under --with-ft, which is only reported.
  void tolerate(client::RankFailed failed);
  /// No rank of the first job can end well any more, so its first loss gives the status after all.
  void none_survives();
  /// Notes why the jobs are being ended. The first cause counts, except that one which forbids a restart replaces one
  /// that would have led to a restart.
  void fail(const Error& why, Restartable restartable = Restartable::no);
  bool will_restart() const { return will_restart_; }
  /// While will_restart() holds, the scheduler calls one of these two once all jobs have ended.
  void begin_again(std::vector<client::Replacement> replaced);
  void call_off_restart(const Error& obstacle);
  bool is_ending() const { return is_ending_; }
  /// Replaces the failure with one that adds what is known only at the job's end.
  void reword(const Error& failure) { failure_ = failure; }

  /// For other clients' `wait` and `kill`.
  void add_waiter(Waiter waiter) { waiters_.push_back(std::move(waiter)); }
  /// All jobs have ended: tells the client and the waiters.
  void finish();

 private:
  std::optional<Error> failure_;
  std::optional<protocol::Evidence> evidence_;
  std::optional<client::RankFailed> first_loss_;
  bool survived_ = false;
  bool is_ending_ = false;
  bool will_restart_ = false;
  std::vector<Waiter> waiters_;
  std::set<std::string> warnings_;
};

}  // namespace muster::head
