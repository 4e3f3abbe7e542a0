// The groups that this host's ranks fence in. Hands each its steps and news, and keeps the steps that come too early.
#pragma once

#include <list>
#include <map>

#include "runtime/daemon/wire_up/fence_group.hpp"

namespace muster::daemon {

class Fences {
 public:
  Fences(mca::Registry& registry, overlay::Overlay& overlay) : host_{registry, overlay} {}

  /// The job takes part in fences until forget_job().
  void add_job(JobId job, FenceParticipants& participants) { host_.jobs[job] = &participants; }
  FenceParticipants* find_job(JobId job) const { return host_.find(job); }

  FenceGroup& group_of(const FenceSeries& series);
  void begin(FenceGroup& group, FenceGroup::Fence fence);
  void receive(protocol::FenceStep step, Buffer payload);
  bool is_waiting(RankName rank) const;

  void set_roster(protocol::Roster roster);
  void stalled(const protocol::Stalled& stall);
  void rank_exited(JobId job);
  void ranks_lost(JobId job);
  void ranks_lost_elsewhere(JobId job, const IdSet& ranks);
  /// For any job, with ranks here or not. If it has some, its components must still exist, since its groups use them.
  void forget_job(JobId job);

 private:
  /// What has come for a group before its first fence has started here.
  struct EarlySteps {
    /// A participating job, whose launch message the steps may have overtaken.
    JobId job = 0;
    std::vector<std::pair<Bytes, Buffer>> steps;
    std::size_t bytes = 0;
    Handle expiry;
  };

  void start(FenceGroup& group);
  void keep_for_later(protocol::FenceStep step, Buffer payload);
  void drop_if_unknown(std::uint64_t key);
  EarlySteps take_early(std::uint64_t key);

  FenceHost host_;
  std::optional<protocol::Roster> roster_;
  std::map<std::uint64_t, FenceGroup> groups_;
  std::map<std::uint64_t, EarlySteps> early_;
  std::size_t early_bytes_ = 0;
  /// The last few jobs that ended here, whose late messages are no error.
  std::list<JobId> forgotten_;
};

}  // namespace muster::daemon
