#include "srun.hpp"

#include <map>

#include "framework/toolbox/memory_file.hpp"
#include "framework/toolbox/slurm_job.hpp"
#include "task_protocol.hpp"

namespace muster::slurm {
namespace {

using Words = std::vector<std::string>;

/// Runs muster-slurm-task through a shell, since only a shell can say on which node that program is missing.
constexpr const char* task_script =
    R"([ -x "$1" ] && exec "$@"; echo "$1: not found" >&2; echo "muster-daemon-ended $SLURMD_NODENAME 127" >&2)";

/// The launch's nodes in each component of the job. Those that are in none count for the first, and srun refuses them.
std::vector<Words> nodes_by_component(const Environment& environment, const Words& suffixes,
                                      const std::vector<Host>& hosts) {
  std::map<std::string, std::size_t> component_of;
  for (std::size_t index = 0; index < suffixes.size() && suffixes.size() > 1; ++index) {
    for (const std::string& node : expand_nodes(environment.get("SLURM_JOB_NODELIST" + suffixes[index]).value_or("")))
      component_of.emplace(node, index);
  }
  std::vector<Words> nodes(suffixes.size());
  for (const Host& host : hosts) nodes[component_of[host.name]].push_back(host.name);
  return nodes;
}

bool has_gpus_not_by_node(const Environment& environment, const std::string& suffix) {
  const auto is_set = [&](const char* name) { return environment.get(name + suffix).has_value(); };
  return is_set("SLURM_GPUS") || is_set("SLURM_GPUS_PER_TASK") || is_set("SLURM_NTASKS_PER_GPU") ||
         is_set("SLURM_GPUS_PER_SOCKET") ||
         environment.get("SLURM_TRES_PER_TASK" + suffix).value_or("").find("gpu") != std::string::npos;
}

/// The options that give the step all the resources that the job has on each node.
Words resource_options(const Environment& environment, const std::string& suffix, const SrunSettings& settings) {
  if (settings.has_external_launcher) return {"--whole", "--external-launcher"};
  if (!has_gpus_not_by_node(environment, suffix)) return {"--whole"};
  // The step would inherit the job's count, and deal one GPU to each node but the last. It gets all that a node has,
  // also where nodes differ, only if it asks by socket.
  return {"--whole", "--gpus-per-socket=1", "--sockets-per-node=1"};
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

Descriptor file_holding(BytesView bytes) { return memory_file(bytes, "cannot prepare srun's input"); }

Srun make_srun(const Context& context, const SrunSettings& settings, const DaemonLaunch& launch) {
  const bool runs_daemons = !launch.command.empty();
  Srun srun{{{settings.program}, srun_environment(context.environment(), runs_daemons)}};
  Words& words = srun.command.arguments;
  const auto add = [&words](const Words& more) { words.insert(words.end(), more.begin(), more.end()); };

  const Words suffixes = component_suffixes(context.environment());
  const auto components = nodes_by_component(context.environment(), suffixes, launch.hosts);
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
    add(runs_daemons ? resource_options(context.environment(), suffixes[index], settings)
                     : Words{"--gres=none", "--mem=0"});
    add({"--overlap", "--cpu-bind=none", "--mpi=none", "--export=ALL", "--chdir=/", "--label"});
    // The components of a heterogeneous job would take the bytes of one input from each other, so each opens it anew.
    add({components.size() > 1 ? "--input=/proc/self/fd/0" : "--input=all"});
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
