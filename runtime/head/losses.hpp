// What a job is told of hosts that were lost or drained before it started.
#pragma once

#include "runtime/head/hosts.hpp"
#include "runtime/protocol/placement_request.hpp"

namespace muster::head {

/// Replaces the name with HOST. A launch error quotes its host's name, which would keep equal errors apart.
std::string without_name(std::string text, const std::string& name);
/// Why those of the daemons that are lost were lost: each cause once, with its hosts as the place.
std::vector<Error> causes_of_losses(const Hosts& hosts, const IdSet& daemons);

/// The first lost host that the request names. A host does not count if another of its name has joined since.
std::optional<DaemonId> named_and_lost(const Hosts& hosts, const protocol::PlacementRequest& request);
/// Adds to the refusal of a placement the lost or drained hosts that may be its reason.
Error explained_by_losses(const Error& refusal, const Hosts& hosts, const protocol::PlacementRequest& request);

/// A warning for a job whose size follows from the hosts, if some are lost or drained. Lost joiners do not count, since
/// they are expected to come and go. A drain counts only if the job was submitted before it.
std::optional<std::string> warning_of_losses(const Hosts& hosts, const protocol::PlacementRequest& request,
                                             std::size_t hosts_at_first);

}  // namespace muster::head
