// This host's cores as the kernel tells them, in a few system calls and in hwloc's order.
#pragma once

#include <muster/id_set.hpp>
#include <string>
#include <vector>

namespace muster {

/// The CPUs that this process may run on. The kernel keeps that mask within the cgroup's.
IdSet allowed_cpus();

/// `cpus` by core, as the files under `system` group them.
std::vector<IdSet> system_cores(const IdSet& cpus, const std::string& system = "/sys/devices/system");

}  // namespace muster
