// ras/slurm: the nodes and task counts of the Slurm job that Muster runs in.
#include <algorithm>
#include <muster/ras.hpp>

#include "lists.hpp"

namespace muster::slurm {
namespace {

constexpr const char* remedy = "Leave Slurm's variables as Slurm set them, or ignore them with --mca ras ^slurm.";

class SlurmAllocation : public Ras {
 public:
  explicit SlurmAllocation(Context& context) : environment_(context.environment()) {}

  Refusal unavailable() override {
    if (environment_.get("SLURM_JOB_ID") && environment_.get("SLURM_JOB_NODELIST")) return std::nullopt;
    return "not inside a Slurm job: SLURM_JOB_ID or SLURM_JOB_NODELIST is not set";
  }

  std::vector<Host> allocate(const std::vector<Host>& /*named*/) override {
    const auto nodes = read("SLURM_JOB_NODELIST", expand_nodes);
    const auto slots = slots_of(nodes.size());
    std::vector<Host> hosts;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (slots[i] > 0) hosts.push_back({.name = nodes[i], .slots = slots[i], .slots_are_limit = true});
    }
    if (hosts.empty()) throw usage_error("the Slurm job has no task on any node", remedy);
    return hosts;
  }

 private:
  std::vector<std::uint32_t> slots_of(std::size_t nodes) const {
    // Inside a step, such as `srun --pty bash`, this counts the tasks of the step and not those of the job.
    auto slots = read("SLURM_TASKS_PER_NODE", expand_counts);
    if (slots.size() == nodes) return slots;

    slots = read("SLURM_JOB_CPUS_PER_NODE", expand_counts);
    if (slots.size() != nodes) {
      throw usage_error(concat("neither SLURM_TASKS_PER_NODE nor SLURM_JOB_CPUS_PER_NODE has a count for each of the ",
                               nodes, " nodes of SLURM_JOB_NODELIST"),
                        remedy);
    }
    if (const auto cpus_per_task = read("SLURM_CPUS_PER_TASK", expand_counts); !cpus_per_task.empty()) {
      for (auto& count : slots) count /= std::max(cpus_per_task.front(), 1U);
    }
    return slots;
  }

  /// A list variable; empty if it is not set.
  template <class List>
  List read(const char* variable, List (*expand)(std::string_view)) const {
    const auto text = environment_.get(variable);
    try {
      return text ? expand(*text) : List();
    } catch (const Error& error) {
      throw usage_error(error.cause(), remedy).at(variable);
    }
  }

  const Environment& environment_;
};

}  // namespace
}  // namespace muster::slurm

MUSTER_COMPONENT(ras, slurm, muster::slurm::SlurmAllocation, .priority = 50,
                 .summary = "takes the nodes of the surrounding Slurm job");
