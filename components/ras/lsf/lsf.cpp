// ras/lsf: the hosts of the LSF job that Muster runs in.
#include <muster/ras.hpp>

#include "framework/toolbox/allocation.hpp"

namespace muster::lsf {
namespace {

/// "a 4 b 2" is four slots on a and two on b.
std::vector<Host> parse_host_counts(const std::vector<std::string>& fields) {
  SlotTally tally;
  try {
    if (fields.size() % 2 != 0)
      throw Error(concat("expected pairs of a host and its slots, but found ", in_quotes(join(fields, " "))));
    for (std::size_t i = 0; i < fields.size(); i += 2) tally.add(fields[i], fields[i + 1]);
  } catch (const Error& error) {
    throw error.at("LSB_MCPU_HOSTS");
  }
  return tally.hosts();
}

class LsfAllocation final : public SchedulerRas {
 public:
  explicit LsfAllocation(Context& context)
      : counts_(fields_of(context.environment().get("LSB_MCPU_HOSTS").value_or(""))),
        path_(context.environment().get("LSB_DJOB_HOSTFILE").value_or("")),
        job_(id_of_job(context.environment(), "LSB_JOBID", "LSB_JOBINDEX")) {}

  Refusal unavailable() override {
    if (!counts_.empty() || !path_.empty()) return std::nullopt;
    return "not inside an LSF job: neither LSB_MCPU_HOSTS nor LSB_DJOB_HOSTFILE is set";
  }

  std::string job_id() const override { return job_; }

  std::vector<Host> allocate(const std::vector<Host>& /*named*/) override {
    try {
      // The variable comes first, since it needs no file server.
      return counts_.empty() ? read_allocation(path_, "LSB_DJOB_HOSTFILE", add_one_slot) : parse_host_counts(counts_);
    } catch (const Error& error) {
      throw usage_error(error.cause(), "leave LSF's variables as LSF set them, or ignore them with --mca ras ^lsf")
          .at(error.place());
    }
  }

 private:
  std::vector<std::string> counts_;
  std::string path_;
  std::string job_;
};

}  // namespace
}  // namespace muster::lsf

MUSTER_COMPONENT(ras, lsf, muster::lsf::LsfAllocation, .priority = 5,
                 .summary = "takes the hosts of the surrounding LSF job");
