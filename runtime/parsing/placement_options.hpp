// The options that say where a program's ranks go, before their words are parsed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace muster::parsing {

/// One program's options, as typed. Empty, 0 and false mean not given.
struct PlacementOptions {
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
  /// 0 counts as given: a later program then does not inherit the first program's GPUs.
  std::optional<std::uint32_t> gpus_per_rank;
  bool oversubscribe = false;
  bool no_local = false;
  bool hwthread_cpus = false;
  /// `bind_to` is known to be Hydra's, in any dialect.
  bool binds_in_cycle = false;

  bool names_hosts() const { return !hosts.empty() || !hostfiles.empty(); }
  bool names_rankfile() const;
  /// Whether a rankfile or a sequence of hosts gives the ranks their numbers.
  bool names_rank_lines() const;
};

/// `own`, with each option that it lacks taken from `others`. The count is never taken.
PlacementOptions with_fallback(PlacementOptions own, const PlacementOptions& others);
/// A later program's options, with those that it inherits from the first program.
PlacementOptions with_inherited(const PlacementOptions& own, const PlacementOptions& first);

}  // namespace muster::parsing
