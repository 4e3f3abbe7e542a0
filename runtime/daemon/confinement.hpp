// What the host does to keep one job's processes together and within their memory.
#pragma once

#include <muster/process.hpp>

#include "runtime/job/verdict.hpp"

namespace muster::daemon {

/// This base confines nothing.
class Confinement : public Interface {
 public:
  struct Options {
    JobId job = 0;
    /// 0 for no limit.
    std::uint64_t memory_per_rank = 0;
    bool may_use_cgroups = true;
    bool spares_descendants = false;
    std::function<void(const std::string&)> warn;
  };

  virtual void prepare(Rank /*rank*/, Command& /*command*/) {}
  /// Called after prepare(), if the rank could be started.
  virtual void started(Rank /*rank*/, pid_t /*pid*/) {}
  /// Returns the proof that the rank has died for memory, if there is any.
  virtual std::optional<verdict::MemoryKill> exited(Rank /*rank*/, const Exit& /*exit*/) { return std::nullopt; }
  /// The job's processes whose parents have gone.
  virtual std::vector<pid_t> orphans() const { return {}; }
  /// Kills what the ranks have left behind, but for the process groups `spared`, and calls back from the loop.
  [[nodiscard]] virtual Handle end_strays(IdSet spared, Callback on_done) = 0;
};

}  // namespace muster::daemon
