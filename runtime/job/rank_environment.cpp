#include "runtime/job/rank_environment.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <span>

#include "framework/toolbox/words.hpp"
#include "runtime/job/slurm_variables.hpp"
#include "runtime/parameters/all.hpp"

namespace muster {

namespace {

using Patterns = std::span<const std::string_view>;

// In all these lists, a final * stands for any ending.
constexpr auto outer_launcher_variables = std::to_array<std::string_view>({"MUSTER_RANK",
                                                                           "MUSTER_SIZE",
                                                                           "MUSTER_LOCAL_*",
                                                                           "MUSTER_JOB",
                                                                           "MUSTER_DVM",
                                                                           "PMI_*",
                                                                           "PMIX_*",
                                                                           "MPI_LOCALRANKID",
                                                                           "MPI_LOCALNRANKS",
                                                                           "HYDI_CONTROL_FD",
                                                                           "FLUX_PMI_*",
                                                                           "PRTE_LAUNCHED",
                                                                           "OMPI_COMM_WORLD_*",
                                                                           "OMPI_WORLD_*",
                                                                           "OMPI_UNIVERSE_SIZE",
                                                                           "OMPI_APP_CTX_NUM_PROCS",
                                                                           "OMPI_NUM_APP_CTX",
                                                                           "OMPI_FIRST_RANKS",
                                                                           "OMPI_ARGV",
                                                                           "OMPI_COMMAND",
                                                                           "OMPI_FILE_LOCATION",
                                                                           "OMPI_PARENT_PORT",
                                                                           "OMPI_MCA_ess*",
                                                                           "OMPI_MCA_orte_ess_*",
                                                                           "OMPI_MCA_pmix",
                                                                           "OMPI_MCA_orte_hnp_uri",
                                                                           "OMPI_MCA_orte_local_daemon_uri",
                                                                           "OMPI_MCA_orte_launch",
                                                                           "OMPI_MCA_orte_app_num",
                                                                           "OMPI_MCA_orte_num_nodes",
                                                                           "OMPI_MCA_orte_precondition_transports",
                                                                           "OMPI_MCA_orte_top_session_dir",
                                                                           "OMPI_MCA_orte_jobfam_session_dir",
                                                                           "OMPI_MCA_initial_wdir",
                                                                           "OMPI_MCA_num_procs",
                                                                           "OMPI_MCA_cpu_type"});
/// These configure PMIx, and are no sign of an outer launcher.
constexpr auto settings_of_pmix = std::to_array<std::string_view>({"PMIX_MCA_*", "PMIX_INSTALL_PREFIX", "PMIX_PREFIX"});

constexpr auto host_variables = std::to_array<std::string_view>(
    {"HOSTNAME", "TMPDIR", "DISPLAY", "SSH_*", "XDG_RUNTIME_DIR", "CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES",
     "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK", "SLURMD_NODENAME",
     "SLURM_NODEID", "SLURM_CPUS_ON_NODE"});
/// What any login has, and so what --env-none leaves.
constexpr auto login_variables = std::to_array<std::string_view>({"PATH", "HOME", "USER", "LOGNAME", "SHELL"});

bool matches(std::string_view entry, Patterns patterns) {
  const auto name = Environment::name_of(entry);
  return std::ranges::any_of(patterns, [name](std::string_view pattern) { return matches_pattern(name, pattern); });
}

void copy_matching(Environment& to, const Environment& from, Patterns patterns) {
  std::ranges::copy_if(from.entries, std::back_inserter(to.entries),
                       [&](const std::string& entry) { return matches(entry, patterns); });
}

/// The entries of `one` that `other` lacks, or has with another value.
Environment differing(const Environment& one, const Environment& other) {
  const std::set<std::string_view> known(other.entries.begin(), other.entries.end());
  Environment rest;
  std::ranges::copy_if(one.entries, std::back_inserter(rest.entries),
                       [&](const std::string& entry) { return !known.contains(entry); });
  return rest;
}

/// Repeats on the job's environment what this host has done to the daemon's, as a task prolog does. A variable that the
/// user has set anew since the daemons were started stays the user's.
void add_changes_of_host(Environment& job, const mca::Services& daemon, bool is_forwarded) {
  const Environment users = is_forwarded ? differing(job, daemon.exported) : Environment();
  for (const std::string& entry : differing(daemon.exported, daemon.environment).entries) {
    const auto name = Environment::name_of(entry);
    // A shell on the way may have dropped variables whose names are no identifiers, such as bash's exported functions.
    const bool is_identifier =
        std::ranges::all_of(name, [](unsigned char one) { return std::isalnum(one) != 0 || one == '_'; });
    if (is_identifier && !users.get(name)) job.unset(name);
  }
  job.overlay(differing(daemon.environment, daemon.exported));
  job.overlay(users);
}

void set_all(Environment& environment, std::initializer_list<std::string_view> names, std::uint32_t number) {
  for (const auto name : names) environment.set(name, concat(number));
}

}  // namespace

Environment without_outer_launcher(Environment environment) {
  std::erase_if(environment.entries, [](const std::string& entry) {
    const bool in_outer_scratch = entry.starts_with("OMPI_MCA_btl_") && entry.find("/muster-") != std::string::npos;
    return in_outer_scratch || (matches(entry, outer_launcher_variables) && !matches(entry, settings_of_pmix));
  });
  return environment;
}

void apply_variables(Environment& environment, const Environment& variables) {
  for (const std::string& entry : variables.entries) {
    if (Environment::name_of(entry) == entry) environment.unset(entry);
  }
  environment.overlay(variables);
}

RankEnvironment::RankEnvironment(const JobView& job, const protocol::Launch& launch, const mca::Services& daemon,
                                 bool on_head, const std::vector<mca::Setting>& settings)
    : job_(job), launch_(launch), shared_(launch.environment) {
  const Environment& own = daemon.environment;
  if (!daemon.exported.entries.empty()) add_changes_of_host(shared_, daemon, launch.spec.forward_environment);
  if (!launch.spec.forward_environment) {
    Environment login;
    copy_matching(login, own, login_variables);
    shared_.overlay(login);
  }
  if (!launch.spec.forward_environment || !on_head) {
    std::erase_if(shared_.entries, [](const std::string& entry) { return matches(entry, host_variables); });
    copy_matching(shared_, own, host_variables);
  }
  if (launch.spec.forward_environment && is_of_batch_script_here(launch.environment, own)) {
    Environment of_script;
    copy_matching(of_script, launch.environment, host_variables);
    shared_.overlay(of_script);
  }
  if (own.get("SLURM_JOB_ID") || shared_.get("SLURM_JOB_ID")) of_slurm_ = slurm_variables(job);
  // For libmuster, which chooses its components by the same parameters.
  Environment parameters;
  for (const auto& setting : settings) {
    // A borrowed setting may be an outer launcher's, which must not reach the ranks under another name. And a `muster
    // run` inside a rank is not to be wrapped and prepared a second time, or to be read in another dialect.
    if (!setting.is_borrowed() && !setting.name.starts_with("jobhook") && setting.name != parameter::dialect.name)
      parameters.entries.push_back(concat("MUSTER_MCA_", setting.name, '=', setting.value));
  }
  shared_.overlay(parameters);
  shared_.overlay(launch.spec.variables);
}

Environment RankEnvironment::of(Rank rank, std::uint32_t local_rank, std::uint32_t local_size) const {
  const auto index = job_.program_of(rank);
  const protocol::Program& program = launch_.spec.programs.at(index);
  Environment environment = shared_;
  if (!launch_.spec.variables.get("PWD")) environment.set("PWD", program.directory);
  apply_variables(environment, program.variables);
  if (const auto cpus = launch_.cpus_per_rank.at(index); cpus > 0) {
    environment.set_default("OMP_NUM_THREADS", concat(cpus));
  }

  set_all(environment, {"MUSTER_JOB"}, launch_.number);
  set_all(environment, {"MUSTER_RESTART_COUNT"}, launch_.restart_count);
  set_all(environment, {"MUSTER_RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"}, rank);
  set_all(environment, {"MUSTER_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}, job_.size());
  set_all(environment, {"MUSTER_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"}, local_rank);
  set_all(environment, {"OMPI_COMM_WORLD_NODE_RANK"}, job_.first_node_rank(job_.host_of(rank)) + local_rank);
  set_all(environment, {"MUSTER_LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"}, local_size);
  if (!of_slurm_.entries.empty()) {
    environment.overlay(of_slurm_);
    set_all(environment, {"SLURM_NODEID"}, job_.host_of(rank));
    set_all(environment, {"SLURM_PROCID"}, rank);
    set_all(environment, {"SLURM_LOCALID"}, local_rank);
  }
  return environment;
}

}  // namespace muster
