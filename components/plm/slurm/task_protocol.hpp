// What plm/slurm and its task on each node, muster-slurm-task, agree on.
#pragma once

#include <algorithm>
#include <array>
#include <muster/environment.hpp>

namespace muster::slurm {

// The task's lines on standard error, each followed by "NODE NUMBER". srun tells of a task's end only in prose.
inline constexpr std::string_view end_mark = "muster-daemon-ended ";
inline constexpr std::string_view signal_mark = "muster-signal ";
/// For a signal that Slurm has sent to the ranks too.
inline constexpr std::string_view sweep_mark = "muster-swept ";

/// These describe the user's tasks, and srun would apply them to the daemons.
inline constexpr auto task_variables = std::to_array<std::string_view>(
    {"SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK",   "SLURM_CPUS_PER_GPU",    "SLURM_TRES_PER_TASK",
     "SLURM_TRES_BIND",     "SLURM_GPUS",           "SLURM_GPUS_PER_TASK",   "SLURM_GPUS_PER_SOCKET",
     "SLURM_GPU_BIND",      "SLURM_NTASKS_PER_GPU", "SLURM_NTASKS_PER_TRES", "SLURM_DISTRIBUTION",
     "SLURM_HOSTFILE",      "SLURM_EXACT",          "SLURM_EXCLUSIVE",       "SLURM_MEM_BIND",
     "SLURM_BCAST",         "SLURM_STDOUTMODE",     "SLURM_STDERRMODE",      "SRUN_OUTPUT",
     "SRUN_ERROR"});

/// Slurm and the shell set these to describe the daemons' step, which the ranks must not take for their own.
inline constexpr auto step_variables = std::to_array<std::string_view>({"SLURM_JOB_NAME",
                                                                        "SLURM_NNODES",
                                                                        "SLURM_NODELIST",
                                                                        "SLURM_JOB_NUM_NODES",
                                                                        "SLURM_JOB_NODELIST",
                                                                        "SLURM_NTASKS",
                                                                        "SLURM_NPROCS",
                                                                        "SLURM_NTASKS_PER_NODE",
                                                                        "SLURM_TASKS_PER_NODE",
                                                                        "SLURM_JOB_CPUS_PER_NODE",
                                                                        "SLURM_CPU_BIND",
                                                                        "SLURM_CPU_BIND_LIST",
                                                                        "SLURM_CPU_BIND_TYPE",
                                                                        "SLURM_CPU_BIND_VERBOSE",
                                                                        "SLURM_LABELIO",
                                                                        "SLURM_MPI_TYPE",
                                                                        "SLURM_EXPORT_ENV",
                                                                        "SLURM_TASK_PID",
                                                                        "SLURM_JOB_ID",
                                                                        "SLURM_JOBID",

                                                                        "SLURM_GPUS_PER_NODE",
                                                                        "SLURM_GRES",
                                                                        "PWD",
                                                                        "OLDPWD",
                                                                        "SHLVL",
                                                                        "_"});

/// The job's own values of the task and step variables pass through srun under this prefix, and the task puts them
/// back.
inline constexpr std::string_view saved_prefix = "MUSTER_SAVED_";

/// Whether the entry sets one of these variables, also with the suffix of a heterogeneous job's component.
template <class Names>
bool is_among(const Names& names, std::string_view entry) {
  const std::string_view name = Environment::name_of(entry);
  return std::ranges::count(names, name.substr(0, std::min(name.find("_HET_GROUP_"), name.find("_PACK_GROUP_")))) > 0;
}

inline bool is_saved(std::string_view entry) {
  return is_among(task_variables, entry) || is_among(step_variables, entry);
}

}  // namespace muster::slurm
