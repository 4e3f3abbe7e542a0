// This host's whole topology as a file, which spares each rank of an MPI program its own discovery.
#pragma once

#include <list>
#include <muster/pmi.hpp>

#include "runtime/daemon/machine.hpp"

namespace muster::daemon {

class TopologyFile {
 public:
  TopologyFile(Loop& loop, Machine& machine) : loop_(loop), machine_(machine) {}

  /// Whether the file is, or can still be, what hwloc finds with that HWLOC_COMPONENTS.
  bool suits(const std::string& components) const { return components_.value_or(components) == components; }
  /// Replies from the loop, with the path. Only the first request discovers the topology. If that fails, later requests
  /// get the same error.
  void ask(JobId job, const std::string& components, PmiServices::Reply<std::string> reply);
  /// That job's replies are dropped.
  void forget(JobId job);

 private:
  void discover(const std::string& components);
  void answer();
  std::string written(const Bytes& xml) const;

  Loop& loop_;
  Machine& machine_;
  std::list<std::pair<JobId, PmiServices::Reply<std::string>>> waiting_;
  std::optional<std::string> components_;
  /// Kept, since a cleaner of /tmp may take the file from a daemon that runs for weeks.
  std::optional<Result<Bytes>> xml_;
  Handle work_;
};

}  // namespace muster::daemon
