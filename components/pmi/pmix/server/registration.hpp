// Tells libpmix the facts of jobs.
#pragma once

#include "components/pmi/pmix/messages.hpp"

namespace muster::pmix {

/// With its local ranks as clients.
void register_own_job(const to_server::Serve& order, pmix_topology_t& topology);
void register_other_job(const JobLayout& job);

}  // namespace muster::pmix
