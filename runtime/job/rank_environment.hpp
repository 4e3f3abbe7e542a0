// The variables that a rank starts with.
#pragma once

#include "framework/mca/services.hpp"
#include "runtime/job/job_view.hpp"

namespace muster {

/// A launcher's environment without what an outer launcher has put there for its own ranks.
Environment without_outer_launcher(Environment environment);

/// Applies a Program's variables.
void apply_variables(Environment& environment, const Environment& variables);

class RankEnvironment {
 public:
  /// `daemon` gives this host's environment, and `settings` are the job's parameters that the user set. The job and the
  /// launch must outlive this.
  RankEnvironment(const JobView& job, const protocol::Launch& launch, const mca::Services& daemon, bool on_head,
                  const std::vector<mca::Setting>& settings);

  /// What all ranks of this host have, before their program's variables.
  const Environment& of_job() const { return shared_; }
  Environment of(Rank rank, std::uint32_t local_rank, std::uint32_t local_size) const;

 private:
  const JobView& job_;
  const protocol::Launch& launch_;
  Environment shared_;
  /// Empty outside a Slurm job.
  Environment of_slurm_;
};

}  // namespace muster
