// Starts libpmix's server.
#pragma once

#include "components/pmi/pmix/messages.hpp"

namespace muster::pmix {

void start_library(const to_server::LibraryOptions& options);
/// Tells the started library whose server it is.
LibpmixRelease take_job(const to_server::Start& order);

}  // namespace muster::pmix
