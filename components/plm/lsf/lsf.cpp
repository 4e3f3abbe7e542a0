// plm/lsf: starts each daemon as a task of the surrounding LSF job, with blaunch.
#include "framework/toolbox/launch/scheduler_plm.hpp"

namespace muster::lsf {
namespace {

using launch::Words;

class Blaunch final : public launch::SchedulerPlm {
 public:
  explicit Blaunch(Context& context)
      : SchedulerPlm(context, {.component = "lsf",
                               .program = "blaunch",
                               .job_variables = {"LSB_JOBID"},
                               .folder = context.environment().get("LSF_BINDIR").value_or(""),
                               .if_refused = "check that the LSF job still runs and holds this host"}) {}

 private:
  Words options(const std::string& host) const override { return {"-n", host}; }
  Words remote(Words daemon) const override { return launch::quoted_for_shell(std::move(daemon)); }
};

}  // namespace
}  // namespace muster::lsf

MUSTER_COMPONENT(plm, lsf, muster::lsf::Blaunch, .priority = 11, .summary = "starts the daemons with LSF's blaunch");
