// Starts libpmix's server, and tells it of jobs.
#pragma once

#include "components/pmi/pmix/messages.hpp"

namespace muster::pmix {

void start_serving(const to_server::Serve& order);
/// A job that is served elsewhere, even if it has ranks on this host.
void register_other_job(const JobLayout& job);

}  // namespace muster::pmix
