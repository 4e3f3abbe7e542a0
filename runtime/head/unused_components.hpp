// Finds out which hosts do without a component whose parameter is set, so that each is named once, with all its hosts.
#pragma once

#include <map>

#include "runtime/head/dvm.hpp"

namespace muster::head {

/// What to ask the hosts about, under a job's parameters or the DVM's.
std::vector<mca::Wanted> wanted_on_hosts(Dvm& dvm, mca::Registry& registry);
/// The warnings for a job that has been placed.
std::vector<std::string> unused_mappers(mca::Registry& registry, const protocol::PlacementRequest& request);

/// Nothing waits for the answers, and with no such parameter nobody is asked. Make it before the order whose end it is
/// to precede: a daemon answers in turn, so by then each has been heard.
class UnusedComponents {
 public:
  using Warn = std::function<void(const std::string& words)>;

  /// It warns when all daemons have answered.
  UnusedComponents(Dvm& dvm, const IdSet& daemons, protocol::TellUnused question, Warn warn);
  /// Warns now of what it has heard, unless it has.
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
