// The jobs that are served elsewhere, even if they have ranks on this host.
#pragma once

#include "components/pmi/pmix/messages.hpp"

namespace muster::pmix {

/// Tells libpmix of the job. `then` is called at once if libpmix knows the job already, and otherwise on the main
/// thread.
void introduce(JobId job, const std::function<void(bool is_known)>& then);

/// From release 6 on, libpmix holds a group back until it knows the jobs of all members, and does not ask for them. So
/// it is told of a parent or a child before any rank can name that job.
void introduce_parent(JobId job, const Callback& then);
/// The spawn's `reply` must not carry the child's facts. The parent would learn which children are on its host, they
/// would not learn the same, and Open MPI's collectives hang on such a difference.
void introduce_child(JobId job, const Callback& reply);

}  // namespace muster::pmix
