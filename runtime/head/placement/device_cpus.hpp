// The CPUs of ranks that follow their devices.
#pragma once

#include "runtime/head/placement/binder.hpp"
#include "runtime/head/placement/device_stock.hpp"

namespace muster::placement {

/// Whether a rank would find enough free CPUs beside that group.
bool has_cpus_beside(const protocol::ProgramRequest& program, const AvailableCpus& available, const DeviceGroup& group);

/// The hardware threads that each of a host's ranks claims, given its group. Empty if the free CPUs are too few.
std::vector<IdSet> cpus_beside(const protocol::ProgramRequest& program, const AvailableCpus& available,
                               std::span<const DeviceGroup* const> groups);

}  // namespace muster::placement
