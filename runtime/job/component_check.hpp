// The step "components" of `muster check`.
#pragma once

#include "framework/mca/registry.hpp"
#include "runtime/protocol/client.hpp"

namespace muster {

/// The failure, if this host would refuse a job for lack of a component: one that is included by name, or a hook that
/// the head or this host requires. The words name no host, so that hosts that fail alike share a row.
std::optional<protocol::client::CheckRow> check_components(mca::Registry& registry,
                                                           std::vector<std::string> required_hooks);

}  // namespace muster
