// Finds out which hosts do without a component whose parameter is set, so that each is named once, with all its hosts.
#pragma once

#include <map>

#include "runtime/head/dvm.hpp"

namespace muster::head {

/// What to ask the hosts about, under a job's parameters or the DVM's.
std::vector<mca::Wanted> wanted_on_hosts(Dvm& dvm, mca::Registry& registry);
/// Warnings of the mappers that have a parameter set, but have not placed the job.
std::vector<std::string> unused_mappers(mca::Registry& registry, const protocol::PlacementRequest& request);

/// Nothing waits for the answers, and nobody is asked if no such parameter is set. Construct it just before sending
/// another order, such as the launch: a daemon answers in order, so once that order is answered, this question is too.
class UnusedComponents {
 public:
  using Warn = std::function<void(const std::string& words)>;

  /// Warns when all daemons have answered.
  UnusedComponents(Dvm& dvm, const IdSet& daemons, protocol::TellUnused question, Warn warn);
  /// Warns at once of the answers so far, unless that has been done.
  void conclude();

 private:
  Dvm& dvm_;
  std::vector<mca::Wanted> wanted_;
  Warn warn_;
  /// By the component's index and the reason.
  std::map<std::pair<std::size_t, std::string>, IdSet> unused_;
  std::unique_ptr<Inquiry> inquiry_;
};

}  // namespace muster::head
