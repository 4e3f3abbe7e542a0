// The facts that say why a job hangs, has failed or is slow.
#pragma once

#include <map>
#include <muster/process.hpp>
#include <optional>

#include "framework/hosts/host_list.hpp"
#include "framework/stacks/stack.hpp"

namespace muster::protocol {

/// What is known of a rank that has failed.
struct Evidence {
  /// The job's id as users know it: after a restart, that of the first attempt.
  JobId job = 0;
  Rank rank = 0;
  std::int32_t pid = 0;
  std::uint64_t peak_bytes = 0;
  /// Where its core file is, from place_of_core(). Empty if the signal could have left a core and has not; nothing for
  /// any other end.
  std::optional<std::string> core;
  /// The other ranks of its job that have failed since, by their statuses. Not those that died of Muster's signals.
  std::map<int, IdSet> followers;
};

/// Ranks of one job that have the same stack.
struct StackGroup {
  IdSet ranks;
  IdSet daemons;
  /// The process that does the lowest rank's work.
  std::int32_t pid = 0;
  /// Nothing for ranks whose stacks were too many and too different to keep.
  std::optional<stacks::Stack> stack;
};

struct JobStacks {
  JobId job = 0;
  std::uint32_t size = 0;
  /// The job's hosts, in the order of their daemons.
  IdSet daemons;
  HostList hosts;
  /// The ranks of hosts that have not answered are in no group.
  std::vector<StackGroup> groups;
};

struct RankUsage {
  Rank rank = 0;
  Usage usage;
};

/// How one measure, such as CPU time, varies over a job's ranks.
struct Spread {
  std::uint64_t least = 0;
  std::uint64_t median = 0;
  std::uint64_t most = 0;
  /// The rank that is farthest from the median.
  Rank outlier = 0;
  std::string outliers_host;
  std::uint64_t outliers_value = 0;
};

struct RankProcess {
  Rank rank = 0;
  std::int32_t pid = 0;
  /// Empty if it is the same as that of the rank before in the host's list.
  std::string executable;
};

}  // namespace muster::protocol
