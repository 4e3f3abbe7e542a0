#include "runtime/job/job_view.hpp"

#include <algorithm>

namespace muster {

JobView::JobView(protocol::JobLayout layout, std::string instance, protocol::DaemonId viewer)
    : layout_(std::move(layout)), instance_(std::move(instance)) {
  Rank end = 0;
  for (const auto ranks : layout_.program_sizes) program_ends_.push_back(end += ranks);
  const auto hosts = layout_.map.host_count();
  Reader::require(end == layout_.map.size() && layout_.daemons.size() == hosts && layout_.hosts.size() == hosts,
                  "a job's layout contradicts itself");
  if (layout_.daemons.contains(viewer)) local_host_ = layout_.daemons.count_below(viewer);
}

std::uint32_t JobView::program_of(Rank rank) const {
  return static_cast<std::uint32_t>(std::ranges::upper_bound(program_ends_, rank) - program_ends_.begin());
}

IdSet JobView::ranks_of_program(std::uint32_t program) const {
  return IdSet::between(program == 0 ? 0 : program_ends_.at(program - 1), program_ends_.at(program));
}

std::uint32_t JobView::first_node_rank(std::uint32_t host) const {
  for (const auto& [first, hosts] : layout_.hosts_by_first_node_rank) {
    if (hosts.contains(host)) return first;
  }
  return 0;
}

}  // namespace muster
