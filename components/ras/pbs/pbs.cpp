// ras/pbs: the hosts of the PBS or Torque job that Muster runs in. PBS_NODEFILE names a host once for each slot.
#include <muster/ras.hpp>

#include "framework/toolbox/allocation.hpp"

namespace muster::pbs {
namespace {

class PbsAllocation final : public SchedulerRas {
 public:
  explicit PbsAllocation(Context& context)
      : path_(context.environment().get("PBS_NODEFILE").value_or("")),
        job_(context.environment().get("PBS_JOBID").value_or("")) {}

  Refusal unavailable() override {
    if (!path_.empty()) return std::nullopt;
    return "not inside a PBS job: PBS_NODEFILE is not set";
  }

  std::string job_id() const override { return job_; }

  std::vector<Host> allocate(const std::vector<Host>& /*named*/) override {
    try {
      return read_allocation(path_, "PBS_NODEFILE", add_one_slot);
    } catch (const Error& error) {
      throw usage_error(error.cause(), "run Muster on the job's first host, or ignore the PBS job with --mca ras ^pbs")
          .at(error.place());
    }
  }

 private:
  std::string path_;
  std::string job_;
};

}  // namespace
}  // namespace muster::pbs

MUSTER_COMPONENT(ras, pbs, muster::pbs::PbsAllocation, .priority = 40,
                 .summary = "takes the hosts of the surrounding PBS job");
