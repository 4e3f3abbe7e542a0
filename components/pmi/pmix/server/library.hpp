// Starts libpmix's server.
#pragma once

#include "components/pmi/pmix/messages.hpp"

namespace muster::pmix {

/// Registers the local ranks as its clients too.
to_server::Started start_library(const to_server::Start& order);

}  // namespace muster::pmix
