// plm/slurm: starts all daemons as one step of the surrounding Slurm job, with one srun.
#include <muster/shell.hpp>

#include "step.hpp"

namespace muster::slurm {
namespace {

constexpr Parameter srun_program{
    .name = "srun", .type = Parameter::Type::string, .default_value = "srun", .help = "The srun program", .level = 3};
constexpr Parameter srun_arguments{.name = "args",
                                   .type = Parameter::Type::string,
                                   .default_value = "",
                                   .help = "Further options for srun, such as --network=single_node_vni",
                                   .level = 3,
                                   .check = check_words};
constexpr std::array parameters{srun_program, srun_arguments};

class SlurmLauncher final : public StepPlm {
 public:
  explicit SlurmLauncher(Context& context) : context_(context) {}

  Refusal unavailable() override {
    if (context_.environment().get("SLURM_JOB_ID")) return std::nullopt;
    return "not inside a Slurm job: SLURM_JOB_ID is not set";
  }

  bool launches_trees() const override { return false; }

  std::unique_ptr<Agents> launch_step(DaemonLaunch launch, SignalHandler on_signal) override {
    const Parameters& values = context_.parameters();
    return std::make_unique<Step>(context_,
                                  SrunSettings{values.string(srun_program), split_words(values.string(srun_arguments))},
                                  std::move(launch), std::move(on_signal));
  }

  /// Slurm signals the steps of a job, and not its batch script, so Muster needs a step to hear of signals. Inside a
  /// step, Muster is signalled itself.
  std::unique_ptr<Agents> listen(DaemonLaunch launch, SignalHandler on_signal) override {
    const Environment& environment = context_.environment();
    if (!environment.get("SLURMD_NODENAME") || environment.get("SLURM_STEP_ID")) return nullptr;
    return launch_step(std::move(launch), std::move(on_signal));
  }

 private:
  Context& context_;
};

}  // namespace
}  // namespace muster::slurm

MUSTER_COMPONENT(plm, slurm, muster::slurm::SlurmLauncher, .priority = 75,
                 .summary = "starts the daemons with one srun", .parameters = muster::slurm::parameters);
