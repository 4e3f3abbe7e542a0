#include "runtime/library/fragments/schedule.hpp"

#include <algorithm>
#include <utility>

namespace muster::library {

namespace {

/// Moves up to `most` of the lowest ids, and returns their number.
std::uint32_t move_lowest(IdSet& from, IdSet& to, std::uint32_t most) {
  IdSet moved;
  std::uint32_t count = 0;
  for (auto range = from.ranges().begin(); range != from.ranges().end() && count < most; ++range) {
    const std::uint32_t length = std::min(range->end - range->first, most - count);
    moved.insert(IdSet::Range{range->first, range->first + length});
    count += length;
  }
  if (count > 0) from.erase(IdSet::Range{0, moved.ranges().back().end});
  to.insert(moved);
  return count;
}

}  // namespace

void Backlog::keep_for(Rank rank, std::uint32_t index) {
  IdSet& kept = kept_[rank];
  kept_ranges_ -= kept.ranges().size();
  kept.insert(index);
  kept_ranges_ += kept.ranges().size();
}

IdSet Backlog::release(Rank rank) {
  IdSet released = std::exchange(kept_[rank], {});
  kept_ranges_ -= released.ranges().size();
  return released;
}

IdSet Backlog::take(Rank rank, std::uint32_t most, std::uint32_t most_shared) {
  IdSet taken;
  IdSet& kept = kept_[rank];
  kept_ranges_ -= kept.ranges().size();
  const std::uint32_t own = move_lowest(kept, taken, most);
  kept_ranges_ += kept.ranges().size();
  move_lowest(shared_, taken, std::min(most - own, most_shared));
  return taken;
}

void Window::learn(std::size_t fragments, std::chrono::nanoseconds busy) {
  constexpr std::chrono::nanoseconds work_ahead = std::chrono::milliseconds(5);
  constexpr std::uint64_t most_ahead = 4096;
  const std::uint64_t ahead = threads_ * fragments * work_ahead.count() / std::max<std::int64_t>(busy.count(), 1);
  // The size at most doubles, since the first few fragments say little about the rest.
  size_ = static_cast<std::uint32_t>(
      std::min(threads_ + std::min(ahead / threads_ * threads_, most_ahead), 2 * std::uint64_t{size_}));
}

}  // namespace muster::library
