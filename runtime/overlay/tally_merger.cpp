#include "runtime/overlay/tally_merger.hpp"

#include <algorithm>

namespace muster::overlay {

namespace {

/// IdSet::insert would move the later ranges for each one that goes between them.
IdSet united(const IdSet& one, const IdSet& other) {
  std::vector<IdSet::Range> ranges;
  std::ranges::merge(one.ranges(), other.ranges(), std::back_inserter(ranges), {}, &IdSet::Range::first,
                     &IdSet::Range::first);
  IdSet both;
  for (const IdSet::Range range : ranges) both.insert(range);
  return both;
}

}  // namespace

void TallyMerger::add(protocol::Tally tally) {
  if (tally.ranks.empty()) return;
  std::pair key(tally.job, std::exchange(tally.what, {}));
  const bool has_room = by_content_.size() < most_kinds && bytes_ + key.second.size() <= most_bytes;
  if (!has_room && !by_content_.contains(key)) key.second.clear();
  const auto [entry, is_new] = by_content_.try_emplace(std::move(key), tally);
  if (is_new) {
    bytes_ += entry->first.second.size();
    return;
  }
  protocol::Tally& sum = entry->second;
  if (tally.ranks[0] < sum.ranks[0]) sum.pid = tally.pid;
  sum.ranks = united(sum.ranks, tally.ranks);
  sum.daemons = united(sum.daemons, tally.daemons);
}

std::vector<protocol::Tally> TallyMerger::take() {
  std::vector<protocol::Tally> all;
  for (auto& [key, tally] : std::exchange(by_content_, {})) all.emplace_back(std::move(tally)).what = key.second;
  bytes_ = 0;
  return all;
}

}  // namespace muster::overlay
