// Gives one program's ranks their devices, host by host. Like hosts are worked out once.
#pragma once

#include "runtime/head/placement/device_stock.hpp"
#include "runtime/head/placement/draft.hpp"

namespace muster::placement {

class DeviceDealer {
 public:
  DeviceDealer(const protocol::ProgramRequest& program, const Environment& submitters_lists, Draft& draft,
               Binder& binder)
      : program_(program), submitters_lists_(submitters_lists), draft_(draft), binder_(binder) {}

  /// What other jobs and earlier programs have left on the node at that position of the pool.
  const DeviceStock& stock_on(std::uint32_t position);

  /// Devices first: the ranks are bound beside theirs. Null if `free` has too few CPUs; they then have no devices yet.
  const Claims* deal_and_bind(std::uint32_t position, std::uint32_t ranks, const Layout& free);
  /// CPUs first: each rank gets devices beside those that it has, if any.
  void deal(std::uint32_t position, const Claims& claims);

 private:
  void give(std::uint32_t position, const std::vector<const DeviceGroup*>& groups);

  const protocol::ProgramRequest& program_;
  const Environment& submitters_lists_;
  Draft& draft_;
  Binder& binder_;
  /// By the kind of host, whether it is the submitter's, and what is held there.
  std::map<std::tuple<const Topology*, const Devices*, bool, GpuHolds>, DeviceStock> stocks_;
  std::map<std::tuple<const DeviceStock*, const Layout*, std::uint32_t>,
           std::pair<std::vector<const DeviceGroup*>, const Claims*>>
      bound_;
};

}  // namespace muster::placement
