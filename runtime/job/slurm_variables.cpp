#include "runtime/job/slurm_variables.hpp"

namespace muster {

namespace {

/// Well below the length at which a variable keeps a program from starting.
constexpr std::size_t longest_list = 32768;

/// "4(x2),1".
std::string tasks_per_node(const JobView& job) {
  std::vector<std::string> runs;
  for (std::uint32_t first = 0, end = 1; first < job.host_count(); first = end++) {
    const auto ranks = job.ranks_on(first).size();
    while (end < job.host_count() && job.ranks_on(end).size() == ranks) ++end;
    runs.push_back(end - first == 1 ? concat(ranks) : concat(ranks, "(x", end - first, ')'));
  }
  return join(runs, ",");
}

}  // namespace

Environment slurm_variables(const JobView& job) {
  const std::uint32_t host = job.local_host().value_or(0);
  std::vector<std::string> local_ranks;
  for (const Rank rank : job.ranks_on(host)) local_ranks.push_back(concat(rank));
  Environment variables{{concat("SLURM_NTASKS=", job.size()), concat("SLURM_NPROCS=", job.size()),
                         concat("SLURM_GTIDS=", join(local_ranks, ",")), concat("SLURM_STEP_NUM_TASKS=", job.size()),
                         concat("SLURM_STEP_NUM_NODES=", job.host_count()),
                         concat("SLURM_STEP_NODELIST=", job.layout().hosts.to_string()),
                         concat("SLURM_STEP_TASKS_PER_NODE=", tasks_per_node(job))}};
  std::erase_if(variables.entries, [](const std::string& entry) { return entry.size() > longest_list; });
  return variables;
}

bool is_of_batch_script_here(const Environment& job, const Environment& own) {
  const auto node = own.get("SLURMD_NODENAME");
  return node && node == job.get("SLURMD_NODENAME") && !job.get("SLURM_STEP_ID");
}

}  // namespace muster
