// Questions to many daemons whose answers become a report for the user. Each survey calls back once, from the loop,
// within a few seconds whoever is silent; dropping its handle cancels it, and may be done from inside that call.
#pragma once

#include <map>

#include "runtime/head/dvm.hpp"
#include "runtime/protocol/client.hpp"

namespace muster::head {

struct RankSurvey {
  /// By ascending rank.
  std::map<JobId, std::vector<protocol::client::RankRow>> jobs;
  IdSet silent;
};

[[nodiscard]] Handle survey_ranks(Dvm& dvm, const IdSet& daemons, const IdSet& jobs,
                                  std::function<void(RankSurvey)> done);

/// `placing` is the head's own stage.
[[nodiscard]] Handle survey_times(Dvm& dvm, const IdSet& daemons, JobId job, protocol::client::Period placing,
                                  std::function<void(std::vector<protocol::client::Stage>)> done);

[[nodiscard]] Handle survey_hosts(Dvm& dvm, protocol::client::ListHosts::Ask ask,
                                  std::function<void(protocol::client::HostTable)> done);

/// For `muster check`. Call it once the DVM's startup is over.
[[nodiscard]] Handle survey_preflight(Dvm& dvm, const std::string& directory,
                                      std::function<void(protocol::client::CheckReport)> done);

/// Says which ranks were still running when the time was up, and which had not joined an open fence.
Error timeout_error(const Dvm& dvm, Duration limit, JobId first_job, const RankSurvey& survey);

}  // namespace muster::head
