// What a job is told of hosts that were lost or drained before it started.
#pragma once

#include "runtime/head/hosts.hpp"
#include "runtime/protocol/placement_request.hpp"

namespace muster::head {

/// A launch error quotes the host's own name, which would keep equal fates apart.
std::string without_name(std::string text, const std::string& name);
/// For those of the daemons that are lost: each cause once, with its hosts as the place.
std::vector<Error> causes_of_losses(const Hosts& hosts, const IdSet& daemons);

/// The first host that the request names, and that is lost. Another of that name may have joined since.
std::optional<DaemonId> named_and_lost(const Hosts& hosts, const protocol::PlacementRequest& request);
/// Why a placement was refused, with the hosts that it may be missing.
Error explained_by_losses(const Error& refusal, const Hosts& hosts, const protocol::PlacementRequest& request);

/// For a job whose size follows from the hosts, and so is smaller than it was before. Workers that join are expected to
/// come and go, and a drain is news only to a job that came before it.
std::optional<std::string> warning_of_losses(const Hosts& hosts, const protocol::PlacementRequest& request,
                                             std::size_t hosts_at_first);

}  // namespace muster::head
