#include "runtime/parsing/placement_options.hpp"

#include <tuple>

#include "runtime/parsing/map_words.hpp"
#include "runtime/parsing/policy.hpp"

namespace muster::parsing {

bool PlacementOptions::names_rankfile() const {
  return !rankfile.empty() || full_map_word(map_by) == map_word::rankfile.text;
}

bool PlacementOptions::names_rank_lines() const {
  return names_rankfile() || full_map_word(map_by) == map_word::sequence.text;
}

PlacementOptions with_fallback(PlacementOptions own, const PlacementOptions& others) {
  if (!own.names_hosts()) {
    own.hosts = others.hosts;
    own.hostfiles = others.hostfiles;
  }
  if (own.per_host == 0 && others.per_host > 0) own.per_host_wraps = others.per_host_wraps;
  if (own.bind_to.empty() && !others.bind_to.empty()) own.binds_in_cycle = others.binds_in_cycle;
  const auto fill = [&](auto... members) {
    ((own.*members = own.*members == PlacementOptions().*members ? others.*members : own.*members), ...);
  };
  fill(&PlacementOptions::map_by, &PlacementOptions::rankfile, &PlacementOptions::per_host,
       &PlacementOptions::cpus_per_rank, &PlacementOptions::rank_by, &PlacementOptions::bind_to,
       &PlacementOptions::cpu_list, &PlacementOptions::oversubscribe, &PlacementOptions::no_local,
       &PlacementOptions::hwthread_cpus, &PlacementOptions::gpus_per_rank);
  return own;
}

PlacementOptions with_inherited(const PlacementOptions& own, const PlacementOptions& first) {
  PlacementOptions all = with_fallback(own, first);
  if (own.map_by.empty() && own.rankfile.empty() && own.per_host == 0) return all;
  // A program that gives any part of a mapping inherits no other part of it.
  std::tie(all.map_by, all.rankfile, all.per_host, all.per_host_wraps, all.cpus_per_rank) =
      std::tie(own.map_by, own.rankfile, own.per_host, own.per_host_wraps, own.cpus_per_rank);
  return all;
}

}  // namespace muster::parsing
