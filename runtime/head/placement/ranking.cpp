#include "runtime/head/placement/ranking.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <numeric>

namespace muster::placement {

namespace {

/// A stable counting sort. `key_of` sees each seat once, in the present order.
template <class Key>
void sort_seats(std::vector<Seat>& seats, Key key_of) {
  std::vector<std::uint32_t> keys;
  keys.reserve(seats.size());
  for (const Seat seat : seats) keys.push_back(key_of(seat));
  if (std::ranges::is_sorted(keys)) return;
  std::vector<std::uint32_t> starts(std::ranges::max(keys) + 2);
  for (const auto key : keys) ++starts[key + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Seat> sorted(seats.size());
  for (std::size_t at = 0; at < seats.size(); ++at) sorted[starts[keys[at]]++] = seats[at];
  seats = std::move(sorted);
}

/// Takes one seat of each group in turn, starting from `first_turn`. A group's seats must be together.
template <class Together, class First>
void take_turns(std::vector<Seat>& seats, Together together, First first_turn) {
  std::optional<Seat> before;
  std::uint32_t turn = 0;
  sort_seats(seats, [&](Seat seat) {
    turn = before && together(*before, seat) ? turn + 1 : first_turn(seat);
    before = seat;
    return turn;
  });
}

void rank_seats(std::vector<Seat>& seats, protocol::RankBy order, std::span<const MapHost> hosts) {
  using enum protocol::RankBy;
  if (order == fill || order == span) sort_seats(seats, [](Seat seat) { return seat.object; });
  sort_seats(seats, [](Seat seat) { return seat.host; });
  if (order == node) {
    take_turns(
        seats, [](Seat one, Seat other) { return one.host == other.host; },
        [hosts](Seat seat) { return hosts[seat.host].placed; });
  } else if (order == span) {
    take_turns(
        seats, [](Seat one, Seat other) { return one.host == other.host && one.object == other.object; },
        [](Seat /*seat*/) { return 0U; });
  }
}

}  // namespace

void rank_mapping(Mapping& mapping, protocol::RankBy order, std::span<const MapHost> hosts) {
  if (order == protocol::RankBy::mapping) return;
  // Sorting keeps the order of the seats on one object, so a queue for each object gives them back their own threads.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::deque<IdSet>> pus_on;
  const auto queue_of = [&](std::size_t at) -> auto& {
    return pus_on[{mapping.seats[at].host, mapping.seats[at].object}];
  };
  for (std::size_t at = 0; at < mapping.pus.size(); ++at) queue_of(at).push_back(std::move(mapping.pus[at]));
  rank_seats(mapping.seats, order, hosts);
  for (std::size_t at = 0; at < mapping.pus.size(); ++at) {
    mapping.pus[at] = std::move(queue_of(at).front());
    queue_of(at).pop_front();
  }
}

}  // namespace muster::placement
