// A job as the head sees it. Its whole life is the table at the top of job.cpp.
//
// A job's end keeps these invariants:
// 1. A failure ends the whole submission: fail() reports it, and Jobs calls end() on each of the submission's jobs. The
//    exception is a spawned job whose parent still awaits its start. It fails alone, and the spawn gets the error.
// 2. A host answers the launch only when its ranks are gone and their output is on its way. The job waits for all these
//    answers, but not for a lost host. Once it is being ended, it soon stops waiting for hosts that are starting or
//    reattaching, and after SIGKILL for all the rest.
// 3. end() may come any number of times, in any state. It can hasten the end, but never slows or undoes it.
// 4. The slots stay held until the hooks have ended on the hosts, so no epilog meets the next job. Every job passes
//    through release() exactly once, even if it never ran.
// 5. The status is reported last, after the head's hooks, since a hook that fails still fails the job.
#pragma once

#include "runtime/head/dvm.hpp"
#include "runtime/head/head_hooks.hpp"
#include "runtime/head/job_streams.hpp"
#include "runtime/head/launch_order.hpp"
#include "runtime/head/submission.hpp"
#include "runtime/head/surveys.hpp"
#include "runtime/job/job_parameters.hpp"
#include "runtime/job/job_view.hpp"
#include "runtime/job/transition.hpp"

namespace muster::head {

class Job {
 public:
  enum class State : std::uint8_t {
    queued,            ///< it waits for slots, or for hosts to tell what they have
    running,           ///< its hosts have the launch message
    examining,         ///< its time is up, and the hosts are asked which ranks still run, and where
    ending,            ///< its ranks have had SIGTERM, and get SIGKILL after the grace period
    killing,           ///< they have had SIGKILL, and their output is dropped
    awaiting_startup,  ///< its ranks are done, but hosts that have no rank of it are still starting
    collecting_times,  ///< the hosts are asked for the times of --timing
    closing,           ///< its hooks are ending on the hosts
    finishing,         ///< its slots are free, and its hooks are ending on the head
    ended,
  };

  /// How a job is ended. The first two give SIGTERM and the grace period.
  enum class EndMode : std::uint8_t {
    graceful,      ///< all output is delivered, however slow its reader
    time_limited,  ///< turns immediate soon after the grace period
    immediate,     ///< SIGKILL, and output that waits is dropped
  };

  struct Handlers {
    /// The whole submission is to end for that reason.
    std::function<void(Job&, const Error& why, EndMode, Restartable)> on_failed;
    /// The job has left the queue, or has given up its slots.
    std::function<void(Job&)> on_released;
    std::function<void(Job&)> on_ended;
    /// Some of a job's slots are free, though the job runs on.
    Callback on_vacated;
    /// Null for a job that has ended.
    std::function<const Job*(JobId)> find;
    /// Leads to the job's end, unless its ranks end first.
    std::function<void(Job&)> on_time_up;
  };

  Job(Dvm& dvm, const Handlers& handlers, JobId id, std::shared_ptr<Submission> submission, client::Submit request,
      std::unique_ptr<SpawnOrigin> origin = nullptr);
  ~Job();

  JobId id() const { return id_; }
  State state() const { return state_; }
  Submission& submission() const { return *submission_; }
  const std::shared_ptr<Submission>& shared_submission() const { return submission_; }
  const client::Submit& request() const { return request_; }
  mca::Registry& registry() const { return parameters_.registry(); }
  bool is_spawned() const { return origin_ != nullptr; }
  bool is_restart() const { return !is_spawned() && id_ != submission_->first_job; }
  /// Both are null until the job runs.
  const JobView* view() const;
  JobStreams* streams() const;
  HeadHooks& hooks() { return hooks_; }
  /// The daemons on which the job's ranks have not all ended.
  IdSet busy_daemons() const;
  /// All its ranks were sent a signal that stops them, and no SIGCONT since.
  bool is_paused() const;
  /// For `muster ps`, without its ranks.
  client::JobRow row() const;

  /// Shows the job to the hooks, which may refuse it and so end it at once.
  void submit();

  // ---- From the scheduler
  void place(placement::Placement placement, Duration placing_began);
  void wait_for(const std::string& obstacle);

  // ---- From the daemons
  void rank_failed(const IdSet& daemons, const protocol::Failure& failure);
  void hosts_lost(const IdSet& daemons, const Error& why);
  void startup_ended() { handle(Event::startup_over); }

  // ---- From anywhere
  /// A spawned job that has not started fails alone; any other takes its submission with it.
  void fail(const Error& why, EndMode mode = EndMode::graceful, Restartable restartable = Restartable::no);
  void end(EndMode mode);
  void signal(std::optional<Rank> rank, int number);
  void signal_host(DaemonId daemon, int number);
  /// For a job that has a view. Calls back when its hosts have sent the signal.
  [[nodiscard]] Handle signal_on_request(const protocol::SignalOnRequest& order, Callback on_done);
  void resize(std::uint16_t rows, std::uint16_t columns);
  /// These daemons are to hear of the job's lost ranks and of its end, even if they have none of its ranks.
  void add_watchers(IdSet daemons);

 private:
  enum class Event : std::uint8_t {
    placed,
    timed_out,
    failed,        ///< a rank, a host, the client or another job of its submission ends it
    cut_short,     ///< like `failed`, with no grace period
    hosts_done,    ///< all its hosts have answered the launch, or are no longer awaited
    startup_over,  ///< see Hosts::startup_is_over()
    times_collected,
    hooks_done,
  };
  using Transition = muster::Transition<Job, State, Event>;
  struct Run;
  static std::span<const Transition> life();

  void handle(Event event) { follow(life(), *this, state_, event); }
  void launch();
  void examine() { handlers_.on_time_up(*this); }
  void give_up_waiting();
  void terminate();
  void kill();
  void await_startup();
  void collect_times();
  void end_host_hooks();
  IdSet late_hosts() const;
  void release();
  void finish();

  protocol::Launch launch_order();
  void give_warnings();
  void send_plan(const protocol::Order& launch);
  IdSet input_daemons() const;
  void start_clock();
  void stop_awaiting_absent_hosts();
  bool answer_parent(Result<JobId> result);
  IdSet ranks_on(const IdSet& daemons) const;
  void fail_attempt(const Error& why, const IdSet& blamed);
  void host_failed(const IdSet& daemons, const Error& why);
  void blame_blocked_plugin();
  bool is_held_up_by(IdSet daemons) const;
  void reword_for_started_ranks();
  void report_rank_results();
  void hook_failed(const Error& why);
  void announce_lost(const IdSet& ranks);
  void survive(const IdSet& ranks, const protocol::Failure& failure);
  void dismiss(IdSet ranks, int signal);
  void go_on_without(const IdSet& ranks);

  Dvm& dvm_;
  const Handlers& handlers_;
  JobId id_;
  State state_ = State::queued;
  std::shared_ptr<Submission> submission_;
  client::Submit request_;
  std::unique_ptr<SpawnOrigin> origin_;
  JobParameters parameters_;
  HeadHooks hooks_;
  /// Set if this is a spawned job that has failed without its submission.
  std::optional<Error> own_failure_;
  Duration since_;
  std::string obstacle_;
  Handle clock_;
  /// Null until the job is placed, so that a queued job stays small.
  std::unique_ptr<Run> run_;
};

}  // namespace muster::head
