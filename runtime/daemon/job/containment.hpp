// The processes that a job's ranks have left behind on this host. The machine tells them by their mark.
#pragma once

#include "runtime/daemon/job/assignment.hpp"

namespace muster::daemon {

/// Each call takes the place of the one before.
class Containment {
 public:
  explicit Containment(const Assignment& job) : job_(job) {}

  /// Kills all but these process groups, and calls back when they have ended by themselves.
  void kill_all_but(const IdSet& groups, const Callback& on_ended);
  /// Calls back from the loop when all are gone.
  void kill_all(Callback on_gone);

 private:
  void await(const IdSet& groups, const Callback& on_ended);

  const Assignment& job_;
  Handle sweep_;
  Handle next_look_;
};

}  // namespace muster::daemon
