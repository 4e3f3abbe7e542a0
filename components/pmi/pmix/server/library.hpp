// Starts libpmix's server.
#pragma once

#include "components/pmi/pmix/messages.hpp"

namespace muster::pmix {

LibpmixRelease start_library(const to_server::Start& order);

}  // namespace muster::pmix
