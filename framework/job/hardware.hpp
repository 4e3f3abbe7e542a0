// This host's CPUs, within the set that this process may use.
#pragma once

#include <muster/bytes.hpp>
#include <muster/id_set.hpp>
#include <muster/interface.hpp>
#include <vector>

#include "framework/mca/registry.hpp"

namespace muster {

class Hardware : public Interface {
 public:
  /// The operating system's numbers of each core's CPUs, in logical order. Quick: it does without hwloc.
  virtual const std::vector<IdSet>& cores() = 0;
  /// The encoded topology, the same bytes on hosts that are alike. Loads hwloc.
  virtual Bytes topology() = 0;
  /// The operating system's numbers for logical hardware threads of that topology.
  virtual IdSet cpus_of(const IdSet& pus) = 0;
};

std::unique_ptr<Hardware> local_hardware(mca::Registry& registry);

}  // namespace muster
