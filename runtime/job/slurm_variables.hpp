// What srun would tell a job's ranks. JAX, Lightning, TensorFlow and many scripts read it.
#pragma once

#include "runtime/job/job_view.hpp"

namespace muster {

/// Those that are the same for all ranks of this host. They describe the job as a step, and not the daemons' own.
Environment slurm_variables(const JobView& job);

}  // namespace muster
