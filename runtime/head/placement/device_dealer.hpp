// Gives one program's ranks their devices, host by host. Like hosts are worked out once.
#pragma once

#include "runtime/head/placement/device_stock.hpp"
#include "runtime/head/placement/partial_placement.hpp"

namespace muster::placement {

class DeviceDealer {
 public:
  DeviceDealer(const protocol::ProgramRequest& program, const Environment& submitters_lists, PartialPlacement& partial,
               Binder& binder)
      : program_(program), submitters_lists_(submitters_lists), partial_(partial), binder_(binder) {}

  /// What other jobs and earlier programs have left on the node at that position of the pool.
  const DeviceStock& stock_on(std::uint32_t position);

  /// Deals the devices, and binds each rank beside its own. If `free` has too few CPUs, it deals none and returns null.
  const HostBindings* deal_and_bind(std::uint32_t position, std::uint32_t ranks, const AvailableCpus& free);
  /// For ranks whose binding is decided: each gets devices beside its CPUs, if it is bound.
  void deal(std::uint32_t position, const HostBindings& bound);

 private:
  void give(std::uint32_t position, const std::vector<const DeviceGroup*>& groups);

  const protocol::ProgramRequest& program_;
  const Environment& submitters_lists_;
  PartialPlacement& partial_;
  Binder& binder_;
  /// By the kind of host, whether it is the submitter's, and what is held there.
  std::map<std::tuple<const Topology*, const Devices*, bool, GpuHolds>, DeviceStock> stocks_;
  std::map<std::tuple<const DeviceStock*, const AvailableCpus*, std::uint32_t>,
           std::pair<std::vector<const DeviceGroup*>, const HostBindings*>>
      bound_;
};

}  // namespace muster::placement
