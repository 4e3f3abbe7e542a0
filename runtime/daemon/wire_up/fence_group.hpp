// The fences of one set of ranks, as one host sees them. Runs each as a collective among the participants' daemons, and
// finds those that can never end.
#pragma once

#include "framework/collective/collectives.hpp"
#include "runtime/daemon/wire_up/fence_host.hpp"

namespace muster::daemon {

/// Fences that are matched between hosts by their order.
struct FenceSeries {
  std::string component;
  /// Of the pmi component's choosing.
  std::string name;
  /// In one spelling: by ascending job, each job once.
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
    /// Only the ranks that have entered wait for it. The others have a time limit.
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
  /// Only once it has started.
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
  /// The members, and those of them that have each job's participants.
  IdSet daemons_;
  std::vector<IdSet> daemons_by_job_;

  /// The local ranks that wait in the next fence, and those in the fences that have begun.
  std::vector<RankName> entered_;
  std::vector<RankName> inside_;
  /// Fences are counted from 1. `awaited_` is the last that someone, anywhere, is known to wait in.
  std::uint64_t begun_ = 0;
  std::uint64_t finished_ = 0;
  std::uint64_t awaited_ = 0;
  bool ranks_may_time_out_ = false;
  std::vector<Fence> unstarted_;
  std::unique_ptr<collective::Collectives> collectives_;
  std::optional<Error> broken_;

  /// When to tell the head that ranks still wait. Quick fences in a row only move it, and share one timer.
  Duration stall_due_{};
  Duration timer_set_for_{};
  Handle stall_timer_;
  Bytes last_announced_;
  Handle break_timer_;
};

}  // namespace muster::daemon
