// Serves the requests that any client may make about any job or batch.
#pragma once

#include "framework/toolbox/in_flight.hpp"
#include "runtime/head/batches.hpp"
#include "runtime/head/jobs.hpp"

namespace muster::head {

class ControlDesk {
 public:
  ControlDesk(Dvm& dvm, Jobs& jobs, Batches& batches) : dvm_(dvm), jobs_(jobs), batches_(batches) {}

  void serve(const ClientPtr& client, const client::Signal& request);
  void serve(const ClientPtr& client, const client::Kill& request);
  void serve(const ClientPtr& client, const client::Wait& request);
  void serve(const ClientPtr& client, const client::ListJobs& request);
  void serve(const ClientPtr& client, const client::ListStacks& request);
  void serve(const ClientPtr& client, const client::FindOutput& request);

 private:
  IdSet ids_meant(JobId number) const;
  std::vector<const Job*> jobs_meant(std::optional<JobId> number) const;
  client::JobTable table_of(RankSurvey survey, bool with_finished) const;
  std::string output_stem_of(JobId number) const;

  Dvm& dvm_;
  Jobs& jobs_;
  Batches& batches_;
  InFlight pending_;
};

}  // namespace muster::head
