// What srun would tell a job's ranks. JAX, Lightning, TensorFlow and many scripts read it.
#pragma once

#include "runtime/job/job_view.hpp"

namespace muster {

/// The variables that are the same for all ranks of this host. They describe the job as if it were a step, and not the
/// step that the daemons run in.
Environment slurm_variables(const JobView& job);

/// Whether `job` is the environment of a batch script on this node. `own` is the daemon's environment.
bool is_of_batch_script_here(const Environment& job, const Environment& own);

}  // namespace muster
