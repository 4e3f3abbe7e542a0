// Merges the tallies that have the same job and the same `what`, such as equal stacks, within bounds.
#pragma once

#include <map>

#include "runtime/protocol/tree.hpp"

namespace muster::overlay {

class TallyMerger {
 public:
  /// Past either limit, a tally with a new `what` loses it, and is merged with its job's other tallies that have none.
  static constexpr std::size_t most_kinds = 1024;
  static constexpr std::size_t most_bytes = std::size_t{16} << 20;

  /// A tally that is added twice does no harm.
  void add(protocol::Tally tally);
  std::vector<protocol::Tally> take();

 private:
  /// Each tally's `what` has moved into its key.
  std::map<std::pair<JobId, Bytes>, protocol::Tally> by_content_;
  std::size_t bytes_ = 0;
};

}  // namespace muster::overlay
