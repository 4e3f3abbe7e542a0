// plm/pbs: starts each daemon as a task of the surrounding PBS Pro or OpenPBS job, with pbs_tmrsh. Torque has none.
#include "framework/toolbox/launch/scheduler_plm.hpp"

namespace muster::pbs {
namespace {

using launch::Words;

std::string tmrsh_folder(const Environment& environment) {
  const auto prefix = environment.get("PBS_EXEC");
  return prefix ? *prefix + "/bin" : "";
}

class Tmrsh final : public launch::SchedulerPlm {
 public:
  explicit Tmrsh(Context& context)
      : SchedulerPlm(context, {.component = "pbs",
                               .program = "pbs_tmrsh",
                               .job_variables = {"PBS_JOBID", "PBS_ENVIRONMENT", "PBS_NODEFILE"},
                               .folder = tmrsh_folder(context.environment()),
                               .if_refused = "see the job's error file, and check that the PBS job holds this host",
                               .switches = "plm_ssh_disable_tmrsh"}) {}

 private:
  Words options(const std::string& host) const override { return {host}; }

  // pbs_tmrsh takes a host's line number in PBS_NODEFILE for its node number in the job. If the script has pointed the
  // variable at a part of the nodes, the daemon would start on the wrong one, so the agent gets PBS's own file.
  Environment environment() const override {
    Environment variables = SchedulerPlm::environment();
    const auto whole =
        concat(variables.get("PBS_HOME").value_or("/var/spool/pbs"), "/aux/", variables.get("PBS_JOBID").value_or(""));
    if (::access(whole.c_str(), R_OK) == 0) variables.set("PBS_NODEFILE", whole);
    return variables;
  }
};

}  // namespace
}  // namespace muster::pbs

MUSTER_COMPONENT(plm, pbs, muster::pbs::Tmrsh, .priority = 13, .summary = "starts the daemons with PBS's pbs_tmrsh");
