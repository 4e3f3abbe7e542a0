// A job's ranks on this host with all their descendants: holds them to their memory, and ends what they leave behind.
#pragma once

#include "runtime/daemon/job/assignment.hpp"

namespace muster::daemon {

class Containment {
 public:
  explicit Containment(const Assignment& job);

  void prepare(Rank rank, Command& command) { confinement_->prepare(rank, command); }
  void started(Rank rank, pid_t pid) { confinement_->started(rank, pid); }
  std::optional<verdict::MemoryKill> exited(Rank rank, const Exit& exit) { return confinement_->exited(rank, exit); }
  std::vector<pid_t> orphans() const { return confinement_->orphans(); }

  // A call of either cancels what an earlier call still waits for.
  /// Kills all but these process groups, and calls back when those groups have ended by themselves.
  void kill_all_but(const IdSet& groups, const Callback& on_ended);
  /// Calls back from the loop when all are gone.
  void kill_all(Callback on_gone);

 private:
  void await(const IdSet& groups, const Callback& on_ended);

  const Assignment& job_;
  std::unique_ptr<Confinement> confinement_;
  Handle sweep_;
  Handle next_look_;
};

}  // namespace muster::daemon
