#include "framework/toolbox/slurm_job.hpp"

#include <muster/error.hpp>

#include "framework/toolbox/host_pattern.hpp"

namespace muster::slurm {

std::vector<std::string> component_suffixes(const Environment& environment) {
  std::vector<std::string> suffixes;
  while (environment.get(concat("SLURM_JOB_NODELIST_HET_GROUP_", suffixes.size())))
    suffixes.push_back(concat("_HET_GROUP_", suffixes.size()));
  if (suffixes.empty()) suffixes.emplace_back();
  return suffixes;
}

std::vector<std::string> expand_nodes(std::string_view text) {
  std::vector<std::string> nodes;
  for (const std::string_view item : host_items(text)) {
    const HostPattern pattern(item);
    check_length(nodes.size() + pattern.size());
    for (std::string& name : pattern.expand()) nodes.push_back(std::move(name));
  }
  return nodes;
}

void check_length(std::uint64_t nodes) {
  if (nodes > max_hosts) throw Error(concat("more than ", max_hosts, " nodes"));
}

}  // namespace muster::slurm
