// What all parts of the head share.
#pragma once

#include "runtime/head/hosts.hpp"
#include "runtime/head/inquiries.hpp"
#include "runtime/head/semaphore.hpp"
#include "runtime/overlay/overlay.hpp"

namespace muster::head {

struct Dvm {
  mca::Registry& registry;
  daemon::Machine& machine;
  overlay::Overlay& overlay;
  Inquiries& inquiries;
  Hosts& hosts;
  bool standing = false;
  /// Limits how many jobs run their hooks' job_finished at a time. Each call is a process, and a whole queue may end at
  /// once.
  Semaphore job_finished_limit{loop(), 16};

  Loop& loop() const { return registry.services().loop; }
};

}  // namespace muster::head
