// ras/gridengine: the hosts of the parallel Grid Engine job that Muster runs in.
#include <muster/ras.hpp>

#include "framework/toolbox/allocation.hpp"

namespace muster::gridengine {
namespace {

/// A line is "HOST SLOTS QUEUE BINDING". A host has one for each of its queues that the job uses.
void add_queue_instance(SlotTally& tally, const std::string& line) {
  const auto fields = fields_of(line);
  if (fields.size() < 2) throw Error(concat("expected a host and its slots, but found ", in_quotes(line)));
  tally.add(fields[0], fields[1]);
}

class GridEngineAllocation final : public SchedulerRas {
 public:
  explicit GridEngineAllocation(Context& context)
      : path_(context.environment().get("PE_HOSTFILE").value_or("")),
        job_(id_of_job(context.environment(), "JOB_ID", "SGE_TASK_ID")) {}

  Refusal unavailable() override {
    if (!path_.empty()) return std::nullopt;
    return "not inside a parallel Grid Engine job: PE_HOSTFILE is not set";
  }

  std::string job_id() const override { return job_; }

  std::vector<Host> allocate(const std::vector<Host>& /*named*/) override {
    try {
      return read_allocation(path_, "PE_HOSTFILE", add_queue_instance);
    } catch (const Error& error) {
      throw usage_error(error.cause(),
                        "run Muster on the job's first host, or ignore the Grid Engine job with --mca ras ^gridengine")
          .at(error.place());
    }
  }

 private:
  std::string path_;
  std::string job_;
};

}  // namespace
}  // namespace muster::gridengine

MUSTER_COMPONENT(ras, gridengine, muster::gridengine::GridEngineAllocation, .priority = 6,
                 .summary = "takes the hosts of the surrounding Grid Engine job");
