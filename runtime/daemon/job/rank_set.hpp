// One job's ranks on this host, as processes: starts, signals, ends and reaps them.
#pragma once

#include <muster/odls.hpp>

#include "framework/os/child_setup.hpp"
#include "runtime/daemon/job/failure_log.hpp"

namespace muster::daemon {

class RankSet {
 public:
  struct Handlers {
    /// on_spawning and on_spawned may throw, which fails the job. After on_spawned the command's descriptors are free
    /// again.
    std::function<void(Rank, Command&)> on_spawning;
    std::function<void(Rank, pid_t)> on_spawned;
    /// The rank counts as exited only once `go_on` is called.
    std::function<void(Rank, const Exit&, Callback go_on)> on_reaped;
    std::function<void(Rank, pid_t, const Exit&)> on_exited;
    /// No further rank will be started.
    Callback on_started;
    /// No further rank will be started, and none runs any more.
    Callback on_ended;
    /// The grace period is over, or there was none.
    Callback on_killed;
  };

  RankSet(const Assignment& job, FailureLog& failures, Handlers handlers);

  /// Chooses the odls, and works out the binding and the environment. Throws if this host cannot run the job.
  void prepare();
  /// Starts the ranks in their order, a batch at a time, until the job is known to have failed.
  void start();
  /// Ranks that have yet to start get the signal when they do.
  void signal(std::optional<Rank> rank, int number);
  /// SIGTERM now, and SIGKILL after the grace period.
  void terminate();
  void kill();
  void kill_after_grace(Rank rank);

  /// The rank is known to have held at least so much.
  void note_peak(Rank rank, std::uint64_t bytes) {
    ranks_[job_.local_ranks.count_below(rank)].usage_before_end.peak_bytes = bytes;
  }

  bool any_started() const { return any_started_; }
  const IdSet& exited() const { return exited_; }
  /// The process groups that have had SIGTERM, while the grace period lasts.
  const IdSet& groups_in_grace() const { return groups_in_grace_; }
  IdSet cpus_of(Rank rank) const;
  std::vector<protocol::client::RankRow> rows(const std::function<bool(Rank)>& is_fencing) const;
  /// Nothing for a rank that has not been started.
  std::optional<protocol::Evidence> evidence_of(Rank rank) const;
  /// The usage of the ranks that have exited.
  std::vector<protocol::RankUsage> usage() const;
  std::vector<protocol::RankProcess> processes() const;

 private:
  enum class State : std::uint8_t { starting, running, ended };

  struct LocalRank {
    Rank rank = 0;
    IdSet cpus;
    std::unique_ptr<Process> process;
    bool awaits_exec = false;
    std::optional<Exit> exit;
    Duration started{};
    Duration ended{};
    Handle own_grace;
    /// What the rank and its descendants had used when Muster began to end it.
    Usage usage_before_end;

    Usage usage() const;
  };
  struct Signal {
    std::optional<Rank> rank;
    int number = 0;
  };

  void bind();
  void warn_of_crowded_threads(const Command& command);
  void check_directories();
  void start_some();
  bool may_overlap(const LocalRank& rank, const Command& command) const;
  bool spawn(LocalRank& rank);
  void watch_exec(LocalRank& rank, const std::shared_ptr<const StartHold>& hold);
  void confirm_execs();
  void warn_of_stall_later();
  std::string awaited_path() const;
  void await_stops();
  void finish_starting();
  void deliver(const LocalRank& rank, Signal signal);
  void note_usage_before_end();
  void reaped(LocalRank& rank, const Exit& exit);
  void abandon(LocalRank& rank);
  void abandon_survivors();
  void end_if_none_runs();

  const Assignment& job_;
  FailureLog& failures_;
  Handlers handlers_;
  mca::Named<Odls> odls_{};
  bool is_odls_direct_ = false;
  std::optional<RankEnvironment> environment_;
  State state_ = State::starting;
  /// Empty if this host's limit of descriptors is too low for the ranks.
  std::vector<LocalRank> ranks_;
  IdSet exited_;
  /// The ranks that are reaped, and not yet in `exited_`.
  std::size_t held_exits_ = 0;
  bool has_warned_of_threads_ = false;
  bool any_started_ = false;

  // While starting.
  std::vector<std::string> unchecked_directories_;
  std::size_t next_ = 0;
  /// The ranks whose program does not run yet. No further batch of ranks is started meanwhile, since a file system
  /// that holds these up would hold those up too.
  std::vector<LocalRank*> awaiting_exec_;
  std::vector<Signal> missed_signals_;
  Handle next_start_;
  Handle stall_warning_;

  // While ending.
  bool had_sigterm_ = false;
  IdSet groups_in_grace_;
  Handle grace_timer_;
  Handle kill_timer_;
};

}  // namespace muster::daemon
