// All that fences know of this host: its place in the overlay, and a narrow view of each job that has ranks here.
#pragma once

#include <map>

#include "runtime/job/job_view.hpp"
#include "runtime/overlay/overlay.hpp"

namespace muster::daemon {

/// One job's ranks on this host.
class FenceParticipants : public Interface {
 public:
  virtual const std::shared_ptr<const JobView>& view() const = 0;
  /// With the job's own parameters.
  virtual mca::Registry& registry() const = 0;
  virtual const IdSet& local_ranks() const = 0;
  virtual const IdSet& exited_ranks() const = 0;
  /// The job's lost ranks, of all hosts.
  virtual const IdSet& lost_ranks() const = 0;
  /// The local ranks that have initialized with this pmi component, and never with another.
  virtual IdSet ranks_only_in(const std::string& component) const = 0;

  /// A fence has ended; for --timing.
  virtual void fenced(Duration began, Duration ended) = 0;
  /// These local ranks have exited, and others wait for them.
  virtual void missed_fence(const IdSet& ranks) = 0;
  /// Ranks that know only `component` wait for these local ones.
  virtual void awaited_in(const std::string& component, const IdSet& ranks) = 0;
  virtual void fail(const Error& why) = 0;
};

struct FenceHost {
  mca::Registry& registry;
  overlay::Overlay& overlay;
  std::map<JobId, FenceParticipants*> jobs;
  /// The lost ranks of jobs that have none here, until those jobs are forgotten.
  std::map<JobId, IdSet> lost_elsewhere;

  Loop& loop() const { return registry.services().loop; }
  /// Null if the job has no ranks here.
  FenceParticipants* find(JobId job) const {
    const auto found = jobs.find(job);
    return found == jobs.end() ? nullptr : found->second;
  }
  IdSet lost_ranks(JobId job) const {
    if (const FenceParticipants* local = find(job)) return local->lost_ranks();
    return lost_elsewhere.contains(job) ? lost_elsewhere.at(job) : IdSet();
  }
};

}  // namespace muster::daemon
