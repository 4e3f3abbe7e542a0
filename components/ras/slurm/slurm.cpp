// ras/slurm: the nodes and task counts of the Slurm job that Muster runs in.
#include <algorithm>
#include <muster/ras.hpp>

#include "framework/toolbox/host_pattern.hpp"
#include "framework/toolbox/slurm_job.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::slurm {
namespace {

constexpr const char* remedy = "leave Slurm's variables as Slurm set them, or ignore them with --mca ras ^slurm";

/// "4(x2),1" is 4, 4 and 1.
std::vector<std::uint32_t> expand_counts(std::string_view text) {
  std::vector<std::uint32_t> counts;
  for (const std::string& item : split(text, ',')) {
    const std::size_t open = item.ends_with(')') ? item.find("(x") : std::string::npos;
    const auto count = whole_number<std::uint32_t>(item.substr(0, open));
    const auto times =
        open == std::string::npos ? 1U : whole_number<std::uint32_t>(item.substr(open + 2, item.size() - open - 3));
    if (!count || !times) throw Error(concat("expected COUNT or COUNT(xNODES), but found ", in_quotes(item)));
    check_length(counts.size() + *times);
    counts.insert(counts.end(), *times, *count);
  }
  return counts;
}

class SlurmAllocation final : public SchedulerRas {
 public:
  explicit SlurmAllocation(Context& context) : environment_(context.environment()) {}

  Refusal unavailable() override {
    if (environment_.get("SLURM_JOB_ID") && environment_.get("SLURM_JOB_NODELIST")) return std::nullopt;
    return "not inside a Slurm job: SLURM_JOB_ID or SLURM_JOB_NODELIST is not set";
  }

  std::string job_id() const override { return environment_.get("SLURM_JOB_ID").value_or(""); }

  std::vector<Host> allocate(const std::vector<Host>& /*named*/) override {
    std::vector<Host> hosts;
    for (const std::string& component : component_suffixes(environment_)) {
      const auto nodes = read("SLURM_JOB_NODELIST" + component, expand_nodes);
      const auto slots = slots_of(nodes.size(), component);
      for (std::size_t i = 0; i < nodes.size(); ++i) {
        if (slots[i] > 0) hosts.push_back({.name = nodes[i], .slots = slots[i], .slots_are_limit = true});
      }
    }
    if (hosts.empty()) throw usage_error("the Slurm job has no task on any node", remedy);
    return hosts;
  }

 private:
  std::vector<std::uint32_t> slots_of(std::size_t nodes, const std::string& component) const {
    // Inside a step, such as `srun --pty bash`, this counts the tasks of the step and not those of the job.
    auto slots = read("SLURM_TASKS_PER_NODE" + component, expand_counts);
    if (slots.size() == nodes) return slots;

    slots = read("SLURM_JOB_CPUS_PER_NODE" + component, expand_counts);
    if (slots.size() != nodes) {
      throw usage_error(concat("neither SLURM_TASKS_PER_NODE nor SLURM_JOB_CPUS_PER_NODE has a count for each of the ",
                               nodes, " nodes of SLURM_JOB_NODELIST", component),
                        remedy);
    }
    if (const auto cpus_per_task = read("SLURM_CPUS_PER_TASK" + component, expand_counts); !cpus_per_task.empty()) {
      for (auto& count : slots) count /= std::max(cpus_per_task.front(), 1U);
    }
    return slots;
  }

  /// A list variable; empty if it is not set.
  template <class List>
  List read(const std::string& variable, List (*expand)(std::string_view)) const {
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
