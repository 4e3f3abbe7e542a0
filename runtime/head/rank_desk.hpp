// Answers what ranks ask of the head through their daemons: names, spawns and tables.
#pragma once

#include "runtime/head/jobs.hpp"
#include "runtime/head/names.hpp"
#include "runtime/head/pending.hpp"

namespace muster::head {

class RankDesk {
 public:
  RankDesk(Dvm& dvm, Jobs& jobs) : dvm_(dvm), jobs_(jobs), names_(dvm.loop()) {}

  void serve(DaemonId from, protocol::Request request);
  void job_ended(JobId job) { names_.job_ended(job); }

 private:
  struct Caller {
    DaemonId daemon;
    Job& job;
    Names::Reply reply;
  };

  void serve(const Caller& caller, protocol::Publish& request);
  void serve(const Caller& caller, const protocol::Unpublish& request);
  void serve(const Caller& caller, const protocol::Lookup& request);
  void serve(const Caller& caller, protocol::Spawn& request);
  void serve(const Caller& caller, const protocol::Describe& request);
  void serve(const Caller& caller, const protocol::ListJobs& request);
  void serve(const Caller& caller, const protocol::ListRanks& request);
  Job& running(JobId id) const;

  Dvm& dvm_;
  Jobs& jobs_;
  Names names_;
  Pending pending_;
};

}  // namespace muster::head
