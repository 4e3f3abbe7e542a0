// Starts libpmix's server.
#pragma once

#include "components/pmi/pmix/messages.hpp"

namespace muster::pmix {

/// Registers the job too.
to_server::Serving start_serving(const to_server::Serve& order);

}  // namespace muster::pmix
