// One job's sessions with the pmi components on this host, and what the daemon does for them. Only here is it known
// whether a rank may exit, so a rank's end is judged here.
#pragma once

#include <list>
#include <map>
#include <muster/pmi_extensions.hpp>
#include <set>

#include "runtime/daemon/job/job_io.hpp"
#include "runtime/daemon/job/rank_set.hpp"
#include "runtime/daemon/job/timeline.hpp"
#include "runtime/daemon/wire_up/pmi_init_state.hpp"

namespace muster::daemon {

class WireUp final : public FenceParticipants {
 public:
  WireUp(const Assignment& job, const RankSet& ranks, JobIo& io, FailureLog& failures, Timeline& timeline);
  ~WireUp() override;

  /// open(), prepare() and spawned() throw if a component fails.
  void open();
  void prepare(Rank rank, Command& command);
  void spawned(Rank rank);
  /// Calls back, perhaps at once, when ranks may be prepared.
  void when_open(const Callback& on_open);
  /// Calls `go_on`, mostly at once, when no finalize of this rank's can still be on its way. Ranks go on in the order
  /// in which they were reaped, so that no exit is blamed before an earlier one that caused it.
  void reaped(Rank rank, const Exit& exit, Callback go_on);
  /// Lets those go on that are ready. Once the job has failed here, all are.
  void release_reaped();
  void exited(Rank rank, const Exit& exit);
  /// For when all local ranks are gone. Calls back, perhaps at once.
  void close(const Callback& on_closed);
  void remove_directories();

  void ranks_lost(const IdSet& ranks);
  void relatives_lost(JobId job, const IdSet& ranks);
  void notify(const std::string& component, BytesView event);
  void serve_direct_modex(const std::string& component, const protocol::DirectModex& modex,
                          const PmiServices::Reply<Bytes>& reply);
  /// Another job, which this one may have asked about, has ended.
  void forget_job(JobId job) { other_jobs_.erase(job); }

 private:
  class Services;
  struct Reaped {
    Callback go_on;
    /// The components that have yet to read what the rank sent.
    std::set<std::string> readers;
    Handle deadline;
  };

  const std::shared_ptr<const JobView>& view() const override { return job_.view; }
  mca::Registry& registry() const override { return job_.registry(); }
  const IdSet& local_ranks() const override { return job_.local_ranks; }
  const IdSet& exited_ranks() const override { return ranks_.exited(); }
  const IdSet& lost_ranks() const override { return lost_; }
  IdSet ranks_only_in(const std::string& component) const override { return init_state_.only_in(component); }
  void fenced(Duration began, Duration ended) override { timeline_.add_fence(began, ended); }
  void missed_fence(const IdSet& ranks) override;
  void awaited_in(const std::string& component, const IdSet& ranks) override;
  void fail(const Error& why) override { failures_.fail(why); }

  Services* services_of(const std::string& component) const;
  void await_sessions(void (ExtendedPmiSession::*step)(Callback), const Callback& then, std::size_t next = 0);
  void tell_sessions(const std::function<void(PmiSession&)>& news);
  void tell_sessions_or_fail(const std::function<void(PmiSession&)>& news);
  void await_readers(Rank rank, const std::shared_ptr<Reaped>& reaped);
  void initialized(Rank rank, const std::string& component);
  void blame_if_awaited_elsewhere(Rank rank);
  void describe(JobId job, const PmiServices::Reply<std::shared_ptr<const JobView>>& reply);
  std::shared_ptr<const JobView> known_view(JobId job) const;
  void fence(const FenceSeries& series, FenceGroup::Fence fence);

  const Assignment& job_;
  DaemonContext& daemon_;
  const RankSet& ranks_;
  JobIo& io_;
  FailureLog& failures_;
  Timeline& timeline_;
  PmiInitState init_state_;
  IdSet lost_;
  std::list<std::shared_ptr<Reaped>> reaped_;
  Handle next_release_;
  Scratch directories_;
  bool has_directories_ = false;
  std::map<JobId, std::shared_ptr<const JobView>> other_jobs_;
  Deferred replies_;
  /// Numbers the calls of open() and close(), so that a `done` that comes late or twice is told apart.
  unsigned awaited_call_ = 0;
  Handle session_wait_;
  std::vector<std::unique_ptr<Services>> services_;
};

}  // namespace muster::daemon
