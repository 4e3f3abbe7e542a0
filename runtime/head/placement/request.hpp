// From the words of a command line to hosts and a placement request.
#pragma once

#include <muster/ras.hpp>
#include <string>
#include <vector>

#include "framework/mca/registry.hpp"
#include "runtime/protocol/placement_request.hpp"

namespace muster::placement {

/// One program's options, as typed. Empty, 0 and false mean not given.
struct Options {
  std::uint32_t count = 0;
  std::uint32_t per_host = 0;
  bool per_host_wraps = false;
  std::vector<std::string> hosts;
  std::vector<std::string> hostfiles;
  std::string map_by;
  std::string rank_by;
  std::string bind_to;
  std::string cpu_list;
  std::string rankfile;
  std::uint32_t cpus_per_rank = 0;
  bool oversubscribe = false;
  bool no_local = false;
  bool hwthread_cpus = false;
};

/// Reads the files and checks the words, or throws a usage error. Later programs inherit the first one's policies.
protocol::PlacementRequest make_request(mca::Registry& registry, const std::vector<Options>& programs);

/// The hosts to start daemons on, in order: a scheduler's allocation, the hosts that the request names, or this one.
std::vector<Host> allocate(mca::Registry& registry, const protocol::PlacementRequest& request);

/// The usage error for a host that a request names and an allocation or a DVM lacks.
Error not_among(const Host& host, const std::vector<Host>& hosts);

}  // namespace muster::placement
