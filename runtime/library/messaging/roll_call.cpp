#include "runtime/library/messaging/roll_call.hpp"

#include <algorithm>

namespace muster::library {

namespace {

constexpr std::uint64_t roll_call_fan_out = 16;

}  // namespace

std::uint64_t RollCall::enter(bool for_good) {
  own_ = for_good ? last_round : own_ + 1;
  update();
  return own_;
}

bool RollCall::may_close() const {
  return is_over(last_round) &&
         std::ranges::all_of(reports_, [this](const auto& report) { return peers_.is_lost(report.first); });
}

void RollCall::arrive(Rank from, Idle idle) {
  reports_[from] = idle.round;
  // The rank's former parent may not have passed the round's end on.
  if (last_over_ > 0) peers_.send(from, RoundOver{last_over_});
  update();
}

void RollCall::update() {
  if (own_ <= last_over_) return;
  const Rank parent = find_parent();
  if (parent != self_) peers_.watch(parent);
  const std::uint64_t round = std::min({own_, round_below(self_), parent == self_ ? round_below(0) : last_round});
  if (parent == self_) return end_round(round);
  if (round == 0 || (parent == reported_to_ && round <= reported_)) return;
  reported_to_ = parent;
  reported_ = round;
  peers_.send(parent, Idle{round});
}

Rank RollCall::find_parent() const {
  for (Rank rank = self_; rank > 0;) {
    rank = static_cast<Rank>((rank - 1) / roll_call_fan_out);
    if (!peers_.is_lost(rank)) return rank;
  }
  Rank lowest = 0;
  while (lowest < self_ && peers_.is_lost(lowest)) ++lowest;
  return lowest;
}

/// The least round that a rank's children have reported. A lost child's children stand in for it.
std::uint64_t RollCall::round_below(Rank rank) {  // NOLINT(misc-no-recursion): as deep as the tree
  std::uint64_t round = last_round;
  const std::uint64_t first = rank * roll_call_fan_out + 1;
  for (std::uint64_t next = first; next < std::min<std::uint64_t>(first + roll_call_fan_out, size_); ++next) {
    const auto child = static_cast<Rank>(next);
    if (child == self_) continue;
    if (peers_.is_lost(child)) {
      round = std::min(round, round_below(child));
      continue;
    }
    peers_.watch(child);
    const auto report = reports_.find(child);
    round = std::min(round, report != reports_.end() ? report->second : 0);
  }
  return round;
}

void RollCall::end_round(std::uint64_t round) {
  if (round <= last_over_) return;
  last_over_ = round;
  if (round == last_round) peers_.expect_closing();
  for (const auto& report : reports_) peers_.send(report.first, RoundOver{round});
}

}  // namespace muster::library
