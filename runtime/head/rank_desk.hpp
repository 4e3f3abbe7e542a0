// Answers what ranks ask of the head through their daemons: names, spawns, events, signals and tables.
#pragma once

#include "runtime/head/job_account.hpp"
#include "runtime/head/jobs.hpp"
#include "runtime/head/names.hpp"

namespace muster::head {

class RankDesk {
 public:
  RankDesk(Dvm& dvm, Jobs& jobs) : dvm_(dvm), jobs_(jobs), names_(dvm.loop()) {}

  /// `size` is the request's encoded size.
  void serve(DaemonId from, protocol::Rpc request, std::size_t size);
  void job_ended(JobId job);

 private:
  using Reply = Names::Reply;

  struct Caller {
    DaemonId daemon;
    const std::string& component;
    Job& job;
    JobAccount& account;
    /// Does nothing once the job has ended.
    Reply reply;
  };

  void serve(const Caller& caller, const pmi_call::Publish& request);
  void serve(const Caller& caller, const pmi_call::Unpublish& request);
  void serve(const Caller& caller, const pmi_call::Lookup& request);
  void serve(const Caller& caller, pmi_call::Spawn& request);
  void serve(const Caller& caller, const protocol::AskLayout& request);
  void serve(const Caller& caller, const pmi_call::ListJobs& request);
  void serve(const Caller& caller, const pmi_call::ListRanks& request);
  void serve(const Caller& caller, pmi_call::Notify& request);
  void serve(const Caller& caller, pmi_call::Signal& request);
  static void serve(const Caller& caller, const pmi_call::Warn& request);
  void spawn(const Caller& caller, pmi_call::Spawn& request, const std::function<void(Result<JobId>)>& reply);
  Bytes rank_table(JobId id, const std::vector<client::RankRow>& rows) const;
  Job& started_job(JobId id) const;
  JobAccount& account_of(JobId id);

  Dvm& dvm_;
  Jobs& jobs_;
  Names names_;
  std::map<JobId, JobAccount> accounts_;
  /// The requests that wait for each job's table of ranks. They share one survey.
  std::map<JobId, std::vector<Reply>> awaiting_table_;
  InFlight surveys_;
};

}  // namespace muster::head
