// From the words of a command line to hosts and a placement request.
#pragma once

#include <muster/ras.hpp>
#include <optional>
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
  /// With 0 a later program does without those of the first.
  std::optional<std::uint32_t> gpus_per_rank;
  bool oversubscribe = false;
  bool no_local = false;
  bool hwthread_cpus = false;
  /// `bind_to` is known to be Hydra's, in any dialect.
  bool binds_in_cycle = false;

  bool names_hosts() const { return !hosts.empty() || !hostfiles.empty(); }
};

/// `own`, with each option of `others` that it lacks, but for the count.
Options filled_in(Options own, const Options& others);
/// A later program's options, with what it takes from the first one's.
Options inheriting(const Options& own, const Options& others);

/// Reads the files and checks the words, or throws a usage error. Later programs inherit the first one's policies.
protocol::PlacementRequest make_request(mca::Registry& registry, const std::vector<Options>& programs,
                                        const Dialect& dialect = dialects.front());

}  // namespace muster::placement
