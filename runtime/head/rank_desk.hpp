// Answers what ranks ask of the head through their daemons: names, spawns and tables.
#pragma once

#include "runtime/head/job_account.hpp"
#include "runtime/head/jobs.hpp"
#include "runtime/head/names.hpp"

namespace muster::head {

class RankDesk {
 public:
  RankDesk(Dvm& dvm, Jobs& jobs) : dvm_(dvm), jobs_(jobs), names_(dvm.loop()) {}

  /// `size` is that of the request as it came.
  void serve(DaemonId from, protocol::Request request, std::size_t size);
  void job_ended(JobId job);

 private:
  using Reply = Names::Reply;

  struct Caller {
    DaemonId daemon;
    Job& job;
    JobAccount& account;
    /// It does nothing once the job has ended.
    Reply reply;
  };

  void serve(const Caller& caller, const protocol::Publish& request);
  void serve(const Caller& caller, const protocol::Unpublish& request);
  void serve(const Caller& caller, const protocol::Lookup& request);
  void serve(const Caller& caller, protocol::Spawn& request);
  void serve(const Caller& caller, const protocol::Describe& request);
  void serve(const Caller& caller, const protocol::ListJobs& request);
  void serve(const Caller& caller, const protocol::ListRanks& request);
  void spawn(const Caller& caller, protocol::Spawn& request, const std::function<void(Result<JobId>)>& reply);
  Bytes rank_table(JobId id, const std::vector<client::RankRow>& rows) const;
  Job& running(JobId id) const;
  JobAccount& account_of(JobId id);

  Dvm& dvm_;
  Jobs& jobs_;
  Names names_;
  std::map<JobId, JobAccount> accounts_;
  /// Those who wait for each job's table of ranks. They share one survey.
  std::map<JobId, std::vector<Reply>> awaiting_table_;
  Pending surveys_;
};

}  // namespace muster::head
