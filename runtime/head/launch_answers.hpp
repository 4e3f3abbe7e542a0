// What a job's hosts have said of their ranks' end.
#pragma once

#include "runtime/job/job_view.hpp"

namespace muster::head {

struct LaunchAnswers {
  void add(const IdSet& daemons, const protocol::RanksEnded& ended);
  /// Call it only if `usage` is not empty.
  protocol::client::JobUsage usage_report(protocol::client::Ticket ticket, JobId number, const JobView& job) const;

  /// These three are sets of daemons.
  IdSet answered;
  IdSet started_on;
  IdSet have_hooks_to_end;
  /// See RanksEnded.
  std::map<int, IdSet> failed;
  std::vector<protocol::RankUsage> usage;
};

}  // namespace muster::head
