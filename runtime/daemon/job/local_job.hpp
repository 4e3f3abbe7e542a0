// One job on this host, from its launch until its ranks and all that they left behind are gone, and its hooks are done.
// It joins the parts, and its life is the table at the top of local_job.cpp.
//
// A job's end on this host has these invariants:
// 1. Success, failure and the head's Terminate all lead through the same states from `running` to `done`. A failure
//    that ends the job only stops further ranks from starting, and Terminate also signals those that run.
// 2. Once the ranks have exited, their descendants get a moment to finish writing, or the rest of the grace period.
//    Then they are killed, the pmi sessions close, and the output that is left is sent. A rank that outlasts SIGKILL is
//    abandoned after a deadline.
// 3. The launch is answered once, and only after all that. So when the head has the answer, the job's output from this
//    host is on its way, unless the head has had it dropped.
// 4. The hooks' job_ending comes after that answer, and only on end_hooks(): when the job is over on all hosts, or the
//    daemon gives it up. A host that has no hooks to end does not wait for that.
// 5. The daemon keeps the object until the job is `done` and the head has sent ForgetJob, or the daemon stops. Until
//    then other hosts may ask for its ranks' data, or wait in a fence for a rank that has exited here.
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
  /// Called when the job has ended here.
  Callback on_done;
  bool is_done() const { return state_ == State::done; }
  bool is_preparing() const { return state_ < State::starting; }
  /// The processes' counters as look_for_progress() last saw them.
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
    preparing,  ///< the wire-up opens, and then the hooks' job_starting run
    waiting,    ///< for the other hosts to be prepared
    starting,
    running,
    lingering,  ///< the ranks have exited, and a descendant still writes, or uses the grace period
    sweeping,   ///< what they left behind is being killed
    draining,   ///< the wire-up closes, and the rest of their output is sent
    idle,       ///< ranks may still run on other hosts
    closing,    ///< the hooks' job_ending run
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
  /// The inquiry that end_hooks() was given. Empty until the job is over everywhere.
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
