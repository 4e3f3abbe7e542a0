// Holds ranks to their memory where no cgroup does: measures each with its descendants, and kills one that is over.
#pragma once

#include <map>
#include <muster/process.hpp>
#include <optional>

namespace muster::daemon {

class MemoryPoll {
 public:
  MemoryPoll(Loop& loop, Processes& processes, std::uint64_t limit, std::function<void(const std::string&)> warn)
      : loop_(loop), processes_(processes), limit_(limit), warn_(std::move(warn)) {}

  void watch(Rank rank, pid_t pid);
  /// Returns what the rank held, if it was killed for that.
  std::optional<std::uint64_t> forget(Rank rank);

 private:
  void look();
  void confirm(std::map<Rank, std::vector<pid_t>> suspects, Duration began);
  void look_later(Duration began);

  Loop& loop_;
  Processes& processes_;
  std::uint64_t limit_;
  /// Null once it has been called, so that it warns once.
  std::function<void(const std::string&)> warn_;
  std::map<Rank, pid_t> watched_;
  std::map<Rank, std::uint64_t> killed_;
  Handle next_step_;
};

}  // namespace muster::daemon
