#include "runtime/library/bootstrap/directory.hpp"

#include <map>

namespace muster::library {

const std::vector<World::Host>& Directory::hosts() {
  if (!hosts_.empty()) return hosts_;
  std::vector<World::Host> hosts;
  std::map<std::string, std::size_t> positions;
  for (Rank rank = 0; rank < size(); ++rank) {
    const auto [entry, is_new] = positions.emplace(modex_of(rank).host, hosts.size());
    if (is_new) hosts.push_back({entry->first, {}});
    hosts[entry->second].ranks.push_back(rank);
  }
  return hosts_ = std::move(hosts);
}

void Directory::check_rank(Rank rank) const {
  if (rank >= size()) throw usage_error(concat("there is no rank ", rank, " in a world of ", size()));
}

}  // namespace muster::library
