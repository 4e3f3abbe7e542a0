// How a worker learns where its head listens. It calls, sealed with the DVM's key, until a head that has the same key
// answers; so DVMs that share a group do not mix, and an idle head sends nothing.
#pragma once

#include <muster/descriptor.hpp>
#include <set>

#include "runtime/cli/options/command_line.hpp"
#include "runtime/daemon/system/system.hpp"
#include "runtime/link/contact.hpp"

namespace muster::cli {

/// The head's side: answers the workers' calls.
class DiscoveryServer {
 public:
  DiscoveryServer(mca::Registry& registry, Descriptor discovery_socket, BytesView key, const link::Contact& contact);

 private:
  void answer();

  mca::Registry& registry_;
  Descriptor socket_;
  Bytes key_;
  Bytes contact_;
  /// The hosts that were refused, so that each is logged once.
  std::set<std::string> refused_;
  Handle watch_;
};

/// The worker's side. Throws if the head at the given address has another key, or if a time limit other than 0 passes.
link::Contact find_head(daemon::System& system, const JoinOptions& joining, BytesView key, Duration limit);

}  // namespace muster::cli
