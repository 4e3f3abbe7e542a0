// Turns a rank's spawn into a job's request. A spawned job takes from its parent all that the spawn does not name.
#pragma once

#include "framework/os/offload.hpp"
#include "runtime/head/hosts.hpp"
#include "runtime/head/job.hpp"
#include "runtime/parsing/spawn_keys.hpp"

namespace muster::head {

class Spawning {
 public:
  /// Throws if the spawn makes no sense. Warns the user of the keys that are not followed.
  Spawning(const Job& parent, const pmi_call::Spawn& spawn);

  /// The request, without its placement.
  client::Submit request() const;
  /// Work that gives the encoded PlacementRequest. It may block only if it has a path: that of a rankfile or hostfile,
  /// which is taken from the directory of the rank that spawns.
  BlockingWork placement(const Hosts& hosts) const;

 private:
  const Job& parent_;
  const protocol::Program& model_;
  std::vector<parsing::KeyedProgram> programs_;
};

}  // namespace muster::head
