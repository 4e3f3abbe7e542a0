// The fences that this host's ranks take part in. Runs each as a collective among the participants' daemons, and finds
// those that can never end.
#pragma once

#include <list>
#include <map>

#include "framework/collective/collectives.hpp"
#include "runtime/daemon/job_view.hpp"
#include "runtime/overlay/overlay.hpp"

namespace muster::daemon {

class LocalJob;

class Fences {
 public:
  using Who = std::vector<Participants>;
  using Done = PmiServices::Reply<std::vector<Buffer>>;
  using JobFinder = std::function<LocalJob*(JobId)>;

  Fences(mca::Registry& registry, overlay::Overlay& overlay, JobFinder find_job);
  ~Fences();
  /// Call it before the jobs go, since fences use their components.
  void clear();

  /// One spelling for each set of participants: by ascending job, each job once.
  static Who canonical(Who who);

  /// Each pmi component has its own series of fences.
  void entered(RankName rank, const std::string& component, const Who& who);
  /// `jobs` are the views of the jobs in `who`, which must be canonical. The reply is dropped when `caller` goes.
  void begin(LocalJob& caller, const std::string& component, const Who& who,
             const std::vector<std::shared_ptr<const JobView>>& jobs, std::optional<Bytes> data, Done done);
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
  struct Group;

  Group& group_of(const std::string& component, const Who& who);
  void find_members(Group& group, const std::vector<std::shared_ptr<const JobView>>& jobs) const;
  void start_operations(Group& group);
  void completed(Group& group, JobId caller, const Done& done, Result<std::vector<Buffer>> result);
  void send_step(Group& group, std::uint32_t member, Bytes header, Buffer payload);
  void watch_for_stall(Group& group, Duration delay);
  bool has_waiter_with_one_component(const Group& group) const;
  void find_deserters(const Group& group);
  void doom(Group& group, const Error& why, Duration delay);
  bool may_miss_steps(const Group& group) const;
  void report(const Group& group, const Error& why);
  void drop_if_unknown(std::uint64_t key, JobId job);
  std::optional<Error> lost_participant(const Who& who) const;

  mca::Registry& registry_;
  overlay::Overlay& overlay_;
  JobFinder find_job_;
  std::optional<protocol::Roster> roster_;
  std::map<std::uint64_t, std::unique_ptr<Group>> groups_;
  std::size_t early_bytes_ = 0;
  /// The last few jobs that ended here, whose late messages are no error.
  std::list<JobId> released_;
};

}  // namespace muster::daemon
