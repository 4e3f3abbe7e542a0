// A job as its hooks reach it, on the head or on one host.
#pragma once

#include <muster/jobhook.h>

#include "framework/mca/registry.hpp"
#include "framework/os/offload.hpp"
#include "runtime/protocol/job_spec.hpp"

namespace muster::hooks {

class HookedJob : public Interface {
 public:
  struct Host {
    std::string name;
    std::uint32_t local_size = 0;
    /// The hook's report from that host, if this process has it.
    std::string report;
  };

  virtual mca::Registry& registry() const = 0;
  /// The texts in the facts last as long as this object does. A null text counts as empty.
  virtual muster_job_facts facts() const = 0;
  virtual Host host(std::uint32_t index, const std::string& hook) const = 0;
  virtual std::vector<protocol::Program>& programs() = 0;
  /// What the programs' own variables are added to.
  virtual Environment environment() const = 0;
  /// The variables of environment() that are given for all programs, as by -x, and not merely inherited.
  virtual const Environment& variables() const = 0;
  /// A line for the job's client.
  virtual void print(const std::string& line) = 0;
  [[nodiscard]] virtual Handle offload(const BlockingWork& work, std::function<void(Result<Bytes>)> done) = 0;

  // Only the head's callbacks reach these.
  virtual muster_submitter_facts submitter() const { return {}; }
  virtual void set_time_limit(Duration /*limit*/) {}

  // Only a host's callbacks reach these.
  virtual std::string make_directory(const std::string& /*hook*/) { return {}; }
  /// Nothing if the hook has no coordinator.
  virtual std::optional<muster_coordinator_facts> coordinator(const std::string& /*hook*/) const { return {}; }
  virtual muster_rank_facts local_rank(std::uint32_t index) const { return {index, index}; }
  virtual std::uint32_t cores_of(std::uint32_t /*local_rank*/) { return 1; }
};

}  // namespace muster::hooks
