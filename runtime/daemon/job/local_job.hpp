// One job on this host, from its launch until its ranks and all that they left behind are gone, and its hooks are done.
// It joins the parts, and its life is the table at the top of local_job.cpp.
#pragma once

#include "runtime/daemon/job/containment.hpp"
#include "runtime/daemon/job/host_hooks.hpp"
#include "runtime/daemon/job/job_io.hpp"
#include "runtime/daemon/job/rank_set.hpp"
#include "runtime/daemon/job/wire_up.hpp"
#include "runtime/job/transition.hpp"

namespace muster::daemon {

class LocalJob {
 public:
  /// Answers `inquiry` when the ranks have ended here. Throws if the launch message contradicts itself.
  LocalJob(DaemonContext& context, protocol::Launch launch, protocol::InquiryId inquiry);

  void start();
  /// Calls back when the hooks have prepared this host, or never will. Perhaps at once.
  void when_prepared(Callback on_prepared);
  void start_ranks() { handle(Event::all_prepared); }
  /// Calls back when no further rank will be started. Perhaps at once.
  void when_started(Callback on_started);
  /// Calls back when the rank does not run any more. Perhaps at once.
  void when_exited(Rank rank, Callback on_exited);
  void terminate(bool at_once);
  void signal_on_request(const protocol::SignalOnRequest& order);
  /// Ends the hooks as soon as the ranks are gone, and then answers `inquiry`, unless it is 0.
  void end_hooks(protocol::InquiryId inquiry);
  /// The job has ended here.
  Callback on_done;
  bool is_done() const { return state_ == State::done; }
  bool is_preparing() const { return state_ < State::starting; }
  /// From the last look for progress.
  stacks::Counters counters;

  std::vector<protocol::client::RankRow> rows(const std::function<bool(Rank)>& is_fencing) const;
  const Assignment& assignment() const { return job_; }
  FailureLog& failures() { return failures_; }
  HostHooks& hooks() { return hooks_; }
  const Containment& containment() const { return containment_; }
  RankSet& ranks() { return ranks_; }
  JobIo& io() { return io_; }
  WireUp& wire_up() { return wire_up_; }
  const Timeline& timeline() const { return timeline_; }

 private:
  enum class State : std::uint8_t {
    preparing,  ///< the wire-up opens, and then come the hooks' job_starting
    waiting,    ///< for the other hosts to be prepared
    starting,
    running,
    lingering,  ///< the ranks have exited, and something of theirs still writes, or uses the grace period
    sweeping,   ///< what they left behind is being killed
    draining,   ///< the wire-up closes, and the rest of their output is sent
    idle,       ///< ranks may still run on other hosts
    closing,    ///< the hooks' job_ending
    done,
  };
  enum class Event : std::uint8_t {
    prepared,
    all_prepared,
    started,
    ranks_ended,
    quiet,
    killed,
    swept,
    drained,
    over,
    hooks_ended
  };
  using Transition = muster::Transition<LocalJob, State, Event>;
  static std::span<const Transition> life();

  Callback raising(Event event) { return std::bind_front(&LocalJob::handle, this, event); }
  void handle(Event event) { follow(life(), *this, state_, event); }
  void rank_exited(Rank rank, pid_t pid, const Exit& exit);
  void await_others();
  void launch_ranks();
  void skip_hooks();
  void run();
  void linger();
  void sweep();
  void drain();
  void answer_launch();
  void close();
  void finish();
  void end_stage(const char* name);

  Assignment job_;
  protocol::InquiryId inquiry_;
  /// Empty until the job is over everywhere.
  std::optional<protocol::InquiryId> hooks_inquiry_;
  State state_ = State::preparing;
  Timeline timeline_;
  Duration stage_began_;
  std::vector<Callback> awaiting_hooks_;
  std::vector<Callback> awaiting_start_;
  std::map<Rank, Callback> awaiting_exit_;
  FailureLog failures_{job_, [this](Rank rank) { return ranks_.evidence_of(rank); }};
  HostHooks hooks_{job_, failures_};
  Containment containment_{job_};
  JobIo io_{job_};
  RankSet ranks_;
  WireUp wire_up_{job_, ranks_, io_, failures_, timeline_};
};

}  // namespace muster::daemon
