// A job as the head sees it. Its whole life is the table at the top of job.cpp.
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
    awaiting_startup,  ///< its ranks are done, but hosts that got none are still starting
    collecting_times,  ///< the hosts are asked for the times of --timing
    closing,           ///< its hooks are ending on the hosts
    finishing,         ///< its slots are free, and its hooks are ending on the head
    ended,
  };

  /// How a job is ended. The first two give SIGTERM and the grace period.
  enum class EndMode : std::uint8_t {
    graceful,      ///< all output is delivered, however slow its reader
    time_limited,  ///< what is not done soon after the grace period is dropped
    immediate,
  };

  struct Handlers {
    /// The whole submission is to end for that reason.
    std::function<void(Job&, const Error& why, EndMode, Restartable)> on_failed;
    /// It neither waits for slots any more, nor holds any.
    std::function<void(Job&)> on_released;
    std::function<void(Job&)> on_ended;
    /// Some of its slots are free, though it runs on.
    Callback on_vacated;
    /// Null for a job that has ended.
    std::function<const Job*(JobId)> find;
    /// Leads to its end, unless its ranks end first.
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
  /// Those whose ranks have not all ended.
  IdSet busy_daemons() const;
  /// All its ranks were sent a signal that stops them, and no SIGCONT since.
  bool is_paused() const;
  /// For `muster ps`, without its ranks.
  client::JobRow row() const;

  /// Shows it to the hooks, which may end it at once.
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
  /// For a job that has a view. Calls back when its hosts have done it.
  [[nodiscard]] Handle signal_on_request(const protocol::SignalOnRequest& order, Callback on_done);
  void resize(std::uint16_t rows, std::uint16_t columns);
  /// They are to hear of the job's losses and its end, also if they have none of its ranks.
  void add_watchers(IdSet daemons);

 private:
  enum class Event : std::uint8_t {
    placed,
    timed_out,
    failed,        ///< a rank, a host, the client or another job of its submission ends it
    cut_short,     ///< the same, with no grace period
    hosts_done,    ///< all its hosts have answered the launch, or are excused
    startup_over,  ///< every host of the DVM is up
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
  /// Of a spawned job that has failed alone.
  std::optional<Error> own_failure_;
  Duration since_;
  std::string obstacle_;
  Handle clock_;
  /// Apart, so that a job that only waits stays small.
  std::unique_ptr<Run> run_;
};

}  // namespace muster::head
