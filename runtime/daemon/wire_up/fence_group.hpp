// The fences of one set of ranks, as one host sees them. Runs each as a collective among the participants' daemons, and
// finds those that can never end.
//
// A fence that can never end is found without a timeout, so a rank that is merely slow is never blamed:
// 1. Every host counts the group's fences from 1, so a number means the same fence everywhere.
// 2. When ranks here have waited for 50 ms, this host announces the fence's number in a Stalled. The head passes that
//    on to all hosts of the participating jobs. A quicker fence costs no message.
// 3. If a host has not begun the highest fence that was announced, each of its participants that has exited without
//    entering will never come, and is blamed. The host checks this at each announcement and at each later exit, so
//    their order does not matter.
// 4. Each pmi component has its own groups. If a waiting rank has used only this group's component, a participant that
//    has initialized only with another is blamed too.
// 5. A participant that is lost, or a job that is forgotten, breaks the group for good: its open and later fences fail.
//    The open fence first gets time for steps that are under way. The head knows that cause, so it is not reported
//    again.
#pragma once

#include "framework/collective/collectives.hpp"
#include "runtime/daemon/wire_up/fence_host.hpp"

namespace muster::daemon {

/// Fences that are matched between hosts by their order.
struct FenceSeries {
  std::string component;
  /// The name that the pmi component has given the series.
  std::string name;
  /// In canonical form: by ascending job, each job once.
  std::vector<Participants> who;
};

class FenceGroup {
 public:
  using Who = std::vector<Participants>;
  using Views = std::vector<std::shared_ptr<const JobView>>;
  using Done = PmiServices::Reply<std::vector<Buffer>>;

  struct Fence {
    /// The reply is dropped if this job has gone by then.
    JobId caller = 0;
    std::optional<Bytes> data;
    Done done;
    /// Participants may wait with a time limit, and leave. Only those that enter() has reported wait for good, so
    /// without any the fence is not announced as stalled.
    bool ranks_may_time_out = false;
    Duration began{};
  };

  /// `key` names the group on all hosts.
  FenceGroup(FenceHost& host, std::uint64_t key, FenceSeries series);

  std::uint64_t key() const { return key_; }
  bool involves(JobId job) const;
  bool is_waiting(RankName rank) const;
  /// No rank here waits, or is about to.
  bool is_idle() const { return entered_.empty() && finished_ == begun_; }
  bool has_local_job() const;

  void enter(RankName rank);
  /// Call it before begin(), with the participants' jobs. Throws if the participants do not fit them.
  void find_members(const Views& jobs);
  /// All local participants have entered. The fence waits for start().
  void begin(Fence fence);
  /// Starts the fences that have begun.
  void start(const protocol::Roster& roster);
  bool has_started() const { return collectives_ != nullptr; }
  /// Call it only once has_started() is true.
  void receive(BytesView header, Buffer payload) { collectives_->receive(header, std::move(payload)); }

  // ---- News that may mean that a fence cannot end
  void stalled(const protocol::Stalled& stall);
  void blame_exited_participants() const;
  void find_lost_ranks();
  void forget_job(JobId job);

 private:
  void open_collectives(const protocol::Roster& roster);
  void send_step(std::uint32_t member, Bytes header, Buffer payload);
  void completed(const Fence& fence, collective::Outcome outcome);

  void watch_for_stall();
  void check_for_stall_when_due();
  bool has_waiter_with_one_component() const;
  std::optional<Error> lost_participant() const;
  void break_after(Duration delay, const Error& why);
  void report(const Error& why) const;

  FenceHost& host_;
  std::uint64_t key_;
  std::string component_;
  std::string series_;
  Who who_;
  /// The daemons that take part, and for each entry of `who_` those that have its ranks.
  IdSet daemons_;
  std::vector<IdSet> daemons_by_job_;

  /// The local ranks that wait in the next fence, and those in the fences that have begun.
  std::vector<RankName> entered_;
  std::vector<RankName> inside_;
  /// Fences are counted from 1. `awaited_` is the last that a rank on any host is known to wait in.
  std::uint64_t begun_ = 0;
  std::uint64_t finished_ = 0;
  std::uint64_t awaited_ = 0;
  bool ranks_may_time_out_ = false;
  std::vector<Fence> unstarted_;
  std::unique_ptr<collective::Collectives> collectives_;
  std::optional<Error> broken_;

  /// When to announce that ranks still wait. Quick fences in a row only move this time, and share one timer.
  Duration stall_due_{};
  Duration timer_set_for_{};
  Handle stall_timer_;
  Bytes last_announced_;
  Handle break_timer_;
};

}  // namespace muster::daemon
