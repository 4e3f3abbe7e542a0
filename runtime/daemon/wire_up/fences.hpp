// The groups that this host's ranks fence in. Hands each its steps and news, and keeps the steps that come too early.
#pragma once

#include <list>
#include <map>

#include "runtime/daemon/wire_up/fence_group.hpp"

namespace muster::daemon {

class Fences {
 public:
  using Who = FenceGroup::Who;

  explicit Fences(Site& site) : site_(site) {}
  /// Call it before the jobs go, since fences use their components.
  void clear() { groups_.clear(); }

  /// Each pmi component has its own series of fences. `who` has one spelling: by ascending job, each job once.
  FenceGroup& group_of(const std::string& component, const Who& who);
  void begin(FenceGroup& group, FenceGroup::Fence fence);
  void receive(protocol::FenceStep step, Buffer payload);
  bool is_waiting(RankName rank) const;

  void set_roster(protocol::Roster roster);
  void stalled(const protocol::Stalled& stall);
  void rank_exited(JobId job);
  void ranks_lost(JobId job);
  void job_released(JobId job);
  void link_lost(protocol::DaemonId peer, const Error& why, Duration doubt);
  void tree_changed(const protocol::TreeChanged& change);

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

  Site& site_;
  std::optional<protocol::Roster> roster_;
  std::map<std::uint64_t, FenceGroup> groups_;
  std::map<std::uint64_t, EarlySteps> early_;
  std::size_t early_bytes_ = 0;
  /// The last few jobs that ended here, whose late messages are no error.
  std::list<JobId> released_;
};

}  // namespace muster::daemon
