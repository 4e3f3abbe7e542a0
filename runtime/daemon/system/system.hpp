// The real world of one Muster process: its loop, children, components and host.
#pragma once

#include <memory>

#include "framework/mca/registry.hpp"
#include "framework/os/event_loop.hpp"
#include "framework/os/installation.hpp"
#include "framework/os/surroundings.hpp"
#include "runtime/daemon/machine.hpp"

namespace muster::daemon {

/// Cheap to make. A forked child makes its own, and neither uses nor destroys its parent's.
class System {
 public:
  /// Logs go to standard error until `registry().services().print` is replaced.
  explicit System(mca::Settings settings, mca::SearchPolicy search = mca::SearchPolicy::plain);
  ~System();

  EventLoop& loop();
  mca::Registry& registry();
  /// Makes this process fit to run a daemon: a subreaper in a session of its own, with a raised descriptor limit.
  /// When the system is destroyed, all descendants are ended and the scratch folders removed.
  Machine& become_daemon(const Scratch& scratch);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace muster::daemon
