// Termination detection: finds out when all ranks that are not lost have become idle. Unlike a barrier, it outlasts any
// loss.
//
// The ranks form a tree. A rank's parent is its nearest ancestor that is not lost. With no such ancestor it is the
// lowest rank that is not lost, which is then the root. Rounds only grow, so a report may safely be repeated to a new
// parent.
#pragma once

#include <map>

#include "runtime/library/messaging/peers.hpp"

namespace muster::library {

class RollCall {
 public:
  /// A rank that leaves is idle in every round.
  static constexpr std::uint64_t last_round = ~std::uint64_t{0};

  RollCall(Peers& peers, const Directory& directory)
      : peers_(peers), self_(directory.rank()), size_(directory.size()), reported_to_(self_) {}

  /// This rank is idle for one more round, or for good. Returns the round.
  std::uint64_t enter(bool for_good);
  bool is_over(std::uint64_t round) const { return last_over_ >= round; }
  /// Whether the last round is over and the ranks that report to this one have gone, so that closing the links cuts
  /// nothing short.
  bool may_close() const;

  void arrive(Rank from, Idle idle);
  void arrive(RoundOver over) { end_round(over.round); }
  /// To be called when a peer is lost.
  void update();

 private:
  Rank find_parent() const;
  std::uint64_t round_below(Rank rank);
  void end_round(std::uint64_t round);

  Peers& peers_;
  Rank self_;
  std::uint32_t size_;
  std::uint64_t own_ = 0;
  std::uint64_t last_over_ = 0;
  std::map<Rank, std::uint64_t> reports_;
  Rank reported_to_;
  std::uint64_t reported_ = 0;
};

}  // namespace muster::library
