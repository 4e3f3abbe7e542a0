// What the jobs of one daemon share. Nothing here depends on LocalJob or its parts.
#pragma once

#include "framework/mca/registry.hpp"
#include "runtime/daemon/host_devices.hpp"
#include "runtime/daemon/machine.hpp"
#include "runtime/daemon/topology_file.hpp"
#include "runtime/daemon/wire_up/fences.hpp"
#include "runtime/daemon/wire_up/rpc_client.hpp"
#include "runtime/overlay/overlay.hpp"

namespace muster::daemon {

struct DaemonContext {
  mca::Registry& registry;
  Machine& machine;
  overlay::Overlay& overlay;
  Fences fences{registry, overlay};
  RpcClient rpc{overlay.tree()};
  TopologyFile topology{registry.services().loop, machine};
  HostDevices devices{machine};

  Loop& loop() const { return registry.services().loop; }
  overlay::Tree& tree() const { return overlay.tree(); }
  void tell_head(const protocol::Note& note) const { tree().send(protocol::head_id, protocol::write(note)); }
  void answer(protocol::InquiryId inquiry, const Result<Bytes>& result = {}) const {
    if (inquiry != 0) tree().answer(inquiry, encode(result));
  }
};

}  // namespace muster::daemon
