// The jobs that are served elsewhere, even if they have ranks on this host.
#pragma once

#include "components/pmi/pmix/messages.hpp"

namespace muster::pmix {

/// Tells libpmix of the job, unless it knows it already. Then `then` is called at once, and else on the main thread.
void introduce(JobId job, const std::function<void(bool is_known)>& then);

/// From release 6 on, libpmix holds a group back until it knows the jobs of all members, and does not ask for them. So
/// it is told the name of a parent or a child before any rank can use it. It is told no more: a parent would learn
/// which children are on its host, they would not learn the same, and Open MPI's collectives hang on such a difference.
void name_relative(JobId job);

}  // namespace muster::pmix
