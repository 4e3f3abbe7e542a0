// One job's sessions with the pmi components on this host, and what the daemon does for them. Only here is it known
// whether a rank may exit, so a rank's end is judged here.
#pragma once

#include <map>
#include <muster/pmi.hpp>

#include "runtime/daemon/job/job_io.hpp"
#include "runtime/daemon/job/rank_set.hpp"
#include "runtime/daemon/job/timeline.hpp"
#include "runtime/daemon/wire_up/attendance.hpp"

namespace muster::daemon {

class WireUp final : public FenceParticipants {
 public:
  WireUp(const Assignment& job, const RankSet& ranks, JobIo& io, FailureLog& failures, Timeline& timeline);
  ~WireUp() override;

  /// These three throw if a component fails.
  void open();
  void prepare(Rank rank, Command& command);
  void spawned(Rank rank);
  void exited(Rank rank, const Exit& exit);
  void remove_directories();

  void ranks_lost(const IdSet& ranks);
  void provide(const protocol::Fetch& fetch, const PmiServices::Reply<Bytes>& reply);
  /// Another job, which this one may have asked about, has ended.
  void forget_job(JobId job) { other_jobs_.erase(job); }

 private:
  class Services;

  const std::shared_ptr<const JobView>& view() const override { return job_.view; }
  mca::Registry& registry() const override { return job_.registry(); }
  const IdSet& local_ranks() const override { return job_.local_ranks; }
  const IdSet& exited_ranks() const override { return ranks_.exited(); }
  const IdSet& lost_ranks() const override { return lost_; }
  IdSet ranks_only_in(const std::string& component) const override { return attendance_.only_in(component); }
  void fenced(Duration began, Duration ended) override { timeline_.add_fence(began, ended); }
  void deserted(const IdSet& ranks) override;
  void awaited_in(const std::string& component, const IdSet& ranks) override;
  void fail(const Error& why) override { failures_.fail(why); }

  void tell(const std::function<void(PmiSession&)>& news);
  void tell_or_fail(const std::function<void(PmiSession&)>& news);
  void initialized(Rank rank, const std::string& component);
  void blame_if_awaited_elsewhere(Rank rank);
  template <class Value>
  void ask_head(protocol::Request::Kind&& kind, PmiServices::Reply<Value> reply);
  void describe(JobId job, const PmiServices::Reply<std::shared_ptr<const JobView>>& reply);
  std::shared_ptr<const JobView> known_view(JobId job) const;
  void fence(const std::string& component, const Fences::Who& who, FenceGroup::Fence fence);

  const Assignment& job_;
  DaemonContext& daemon_;
  const RankSet& ranks_;
  JobIo& io_;
  FailureLog& failures_;
  Timeline& timeline_;
  Attendance attendance_;
  IdSet lost_;
  Scratch directories_;
  bool has_directories_ = false;
  std::map<JobId, std::shared_ptr<const JobView>> other_jobs_;
  Deferred replies_;
  std::vector<std::unique_ptr<Services>> services_;
};

}  // namespace muster::daemon
