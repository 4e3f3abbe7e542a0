// Open MPI connects to a port by waiting ten minutes for the name "JOB.RANK:TAG:accept". If no job of this DVM has
// opened that port, nothing will come.
#pragma once

#include "components/pmi/pmix/messages.hpp"

namespace muster::pmix {

/// Looks up any published name. The lookup of such a port fails within seconds, and the user is told why.
void look_up(const pmi_call::Lookup& call, const PmiServices::Reply<Bytes>& reply);

}  // namespace muster::pmix
