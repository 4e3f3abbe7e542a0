// The jobs that are served elsewhere, even if they have ranks on this host.
#pragma once

#include "components/pmi/pmix/messages.hpp"

namespace muster::pmix {

/// Tells libpmix of the job, unless it knows it already. Then `then` is called at once, and else on the main thread.
void introduce(JobId job, const std::function<void(bool is_known)>& then);

}  // namespace muster::pmix
