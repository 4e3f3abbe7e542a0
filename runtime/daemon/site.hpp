// What the jobs of one daemon share.
#pragma once

#include "framework/mca/registry.hpp"
#include "runtime/daemon/machine.hpp"
#include "runtime/daemon/wire_up/fences.hpp"
#include "runtime/daemon/wire_up/requests.hpp"
#include "runtime/overlay/overlay.hpp"

namespace muster::daemon {

class LocalJob;

struct Site {
  mca::Registry& registry;
  Machine& machine;
  overlay::Overlay& overlay;
  std::function<LocalJob*(JobId)> find_job;
  Fences fences{*this};
  Requests requests{overlay.tree()};
  /// How many running jobs have ranks here that are bound.
  unsigned bound_jobs = 0;

  Loop& loop() const { return registry.services().loop; }
  overlay::Tree& tree() const { return overlay.tree(); }
  void tell_head(const protocol::Note& note) const { tree().send(protocol::head_id, protocol::write(note)); }
};

}  // namespace muster::daemon
