#include "srun.hpp"

#include "framework/toolbox/slurm_job.hpp"
#include "task_protocol.hpp"

namespace muster::slurm {
namespace {

using Words = std::vector<std::string>;

/// If the task is missing, only a shell can say on which node.
constexpr const char* task_script =
    R"([ -x "$1" ] && exec "$@"; echo "$1: not found" >&2; echo "muster-daemon-ended $SLURMD_NODENAME 127" >&2)";

/// The launch's nodes in each component of the job. Those that are in none count for the first, and srun refuses them.
std::vector<Words> nodes_by_component(const Environment& environment, const std::vector<Host>& hosts) {
  const Words suffixes = component_suffixes(environment);
  std::map<std::string, std::size_t> component_of;
  for (std::size_t index = 0; index < suffixes.size() && suffixes.size() > 1; ++index) {
    for (const std::string& node : expand_nodes(environment.get("SLURM_JOB_NODELIST" + suffixes[index]).value_or("")))
      component_of.emplace(node, index);
  }
  std::vector<Words> nodes(suffixes.size());
  for (const Host& host : hosts) nodes[component_of[host.name]].push_back(host.name);
  return nodes;
}

Words resource_options(const Words& nodes, const Findings& findings) {
  Words words{"--whole"};
  if (findings.has_external_launcher) words.emplace_back("--external-launcher");
  std::uint64_t gpus = 0;
  for (const std::string& node : nodes) {
    if (const auto found = findings.gpus_by_node.find(node); found != findings.gpus_by_node.end())
      gpus += found->second;
  }
  if (gpus > 0) words.insert(words.end(), {concat("--gpus=", gpus), "--gpu-bind=none"});
  if (gpus == 0 && !findings.gpus_by_node.empty()) words.emplace_back("--gres=none");
  return words;
}

Environment srun_environment(const Environment& own, bool takes_resources) {
  Environment environment;
  for (const std::string& entry : own.entries) {
    if (is_saved(entry)) environment.entries.push_back(concat(saved_prefix, entry));
    if (!is_among(task_variables, entry)) environment.entries.push_back(entry);
  }
  for (const char* of_this_host : {"HOSTNAME", "XDG_RUNTIME_DIR"}) environment.unset(of_this_host);
  if (takes_resources) return environment;
  for (const char* request : {"SLURM_GPUS_PER_NODE", "SLURM_MEM_PER_GPU", "SLURM_MEM_PER_CPU", "SLURM_MEM_PER_NODE"})
    environment.unset(request);
  return environment;
}

}  // namespace

Srun make_srun(const Context& context, const SrunSettings& settings, const DaemonLaunch& launch,
               const Findings& findings) {
  const bool runs_daemons = !launch.command.empty();
  Srun srun{{{settings.program}, srun_environment(context.environment(), runs_daemons)}};
  Words& words = srun.command.arguments;
  const auto add = [&words](const Words& more) { words.insert(words.end(), more.begin(), more.end()); };

  const auto components = nodes_by_component(context.environment(), launch.hosts);
  for (std::size_t index = 0; index < components.size(); ++index) {
    const Words& nodes = components[index];
    if (nodes.empty()) continue;
    if (!srun.node_lists.empty()) add({":"});
    if (components.size() > 1) add({concat("--het-group=", index)});
    const int list = STDERR_FILENO + 1 + static_cast<int>(srun.node_lists.size());
    srun.command.descriptors.push_back(
        {srun.node_lists.emplace_back(file_holding(join(nodes, "\n") + '\n')).get(), list});
    add({"--job-name=muster", concat("--nodelist=/proc/self/fd/", list), concat("--nodes=", nodes.size()),
         concat("--ntasks=", nodes.size()), "--ntasks-per-node=1"});
    // A daemon shares out all that the job has on its node, and does not wait for other steps.
    add(runs_daemons ? resource_options(nodes, findings) : Words{"--gres=none", "--mem=0"});
    add({"--overlap", "--cpu-bind=none", "--mpi=none", "--export=ALL", "--chdir=/", "--input=all", "--label"});
    // Muster decides what the loss of one node means for the others.
    add({"--kill-on-bad-exit=0", "--no-kill", "--wait=0"});
    add(settings.options);
    add({"/bin/sh", "-c", task_script, "sh", context.support_file("muster-slurm-task")});
    add(launch.command);
    if (runs_daemons) add({"env:SLURMD_NODENAME"});
  }
  return srun;
}

}  // namespace muster::slurm
