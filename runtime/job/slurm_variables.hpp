// What srun would tell a job's ranks. JAX, Lightning, TensorFlow and many scripts read it.
#pragma once

#include "runtime/job/job_view.hpp"

namespace muster {

/// Those that are the same for all ranks of this host. They describe the job as a step, and not the daemons' own.
Environment slurm_variables(const JobView& job);

/// Whether `job` is the environment of a batch script on the node where a daemon has `own`.
bool is_of_batch_script_here(const Environment& job, const Environment& own);

}  // namespace muster
