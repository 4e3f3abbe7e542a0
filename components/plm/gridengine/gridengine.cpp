// plm/gridengine: starts each daemon as a task of the surrounding Grid Engine job, with `qrsh -inherit`.
#include "framework/toolbox/launch/scheduler_plm.hpp"

namespace muster::gridengine {
namespace {

using launch::Words;

std::string qrsh_folder(const Environment& environment) {
  const auto root = environment.get("SGE_ROOT");
  const auto architecture = environment.get("ARC");
  return root && architecture ? concat(*root, "/bin/", *architecture) : "";
}

class Qrsh final : public launch::SchedulerPlm {
 public:
  explicit Qrsh(Context& context)
      : SchedulerPlm(context,
                     {.component = "gridengine",
                      .program = "qrsh",
                      .job_variables = {"PE_HOSTFILE", "JOB_ID"},
                      .folder = qrsh_folder(context.environment()),
                      .if_refused =
                          "check that `qconf -sp $PE` shows control_slaves TRUE and that the job has a free slot there",
                      .switches = "plm_rsh_disable_qrsh,plm_ssh_disable_qrsh"}) {}

 private:
  // Without -V, since this host's variables, such as CUDA_VISIBLE_DEVICES, would pass for the other host's own.
  Words options(const std::string& host) const override { return {"-inherit", "-nostdin", "-noshell", host}; }

  // Under `qsub -notify` every task gets USR1 or USR2. The ranks get it through the head, and the daemon must live on.
  Words remote(Words daemon) const override {
    daemon.insert(daemon.begin(), {"/bin/sh", "-c", R"(trap "" USR1 USR2; exec "$@")", "sh"});
    return daemon;
  }
};

}  // namespace
}  // namespace muster::gridengine

MUSTER_COMPONENT(plm, gridengine, muster::gridengine::Qrsh, .priority = 12,
                 .summary = "starts the daemons with Grid Engine's qrsh");
