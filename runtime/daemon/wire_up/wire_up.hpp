// One job's sessions with the pmi components on this host, and what the daemon does for them.
#pragma once

#include <map>
#include <muster/pmi.hpp>

#include "runtime/daemon/site.hpp"

namespace muster::daemon {

class LocalJob;

class WireUp {
 public:
  WireUp(Site& site, LocalJob& job);
  ~WireUp();

  /// Calls a member of PmiSession on every session.
  template <class Member, class... Arguments>
  void tell(Member member, Arguments&&... arguments) {
    for (PmiSession* session : sessions_) (session->*member)(arguments...);
  }

  void provide(const protocol::Fetch& fetch, const PmiServices::Reply<Bytes>& reply);
  void forget_jobs(const IdSet& jobs) {
    std::erase_if(other_jobs_, [&](const auto& job) { return jobs.contains(job.first); });
  }
  void remove_directories();

 private:
  class Services;

  template <class Value>
  void ask_head(protocol::Request::Kind&& kind, PmiServices::Reply<Value> reply);
  void describe(JobId job, const PmiServices::Reply<std::shared_ptr<const JobView>>& reply);
  std::shared_ptr<const JobView> known_view(JobId job) const;
  void fence(const std::string& component, const Fences::Who& who, FenceGroup::Fence fence);

  Site& site_;
  LocalJob& job_;
  Scratch directories_;
  bool has_directories_ = false;
  std::map<JobId, std::shared_ptr<const JobView>> other_jobs_;
  Deferred replies_;
  std::vector<std::unique_ptr<Services>> services_;
  std::vector<PmiSession*> sessions_;
};

}  // namespace muster::daemon
