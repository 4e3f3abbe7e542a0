// The real confinement. A cgroup costs each rank's start some milliseconds, so ranks get one only for a limit of
// memory, or where the mark of lineage.hpp does not work.
#pragma once

#include "framework/os/cgroups.hpp"
#include "framework/os/children.hpp"
#include "runtime/daemon/confinement.hpp"
#include "runtime/daemon/system/oom_watch.hpp"

namespace muster::daemon {

/// What the confinements of a daemon's jobs share. It outlives them.
class LocalConfinements {
 public:
  LocalConfinements(Loop& loop, Children& children) : loop_(loop), children_(children) {}

  std::unique_ptr<Confinement> open(Confinement::Options options);

 private:
  Loop& loop_;
  Children& children_;
  std::unique_ptr<DelegatedCgroup> cgroup_;
  OomWatch oom_{loop_};
  bool has_warned_ = false;
};

}  // namespace muster::daemon
