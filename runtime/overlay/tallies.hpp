// Merges the tallies that say the same, within bounds.
#pragma once

#include <map>

#include "runtime/protocol/tree.hpp"

namespace muster::overlay {

class Tallies {
 public:
  /// Past either of these, a tally that says something new loses its words, and joins the others that have.
  static constexpr std::size_t most_kinds = 1024;
  static constexpr std::size_t most_bytes = std::size_t{16} << 20;

  /// One that comes twice does no harm.
  void add(protocol::Tally tally);
  std::vector<protocol::Tally> take();

 private:
  /// The words have moved from each tally into its key.
  std::map<std::pair<JobId, Bytes>, protocol::Tally> by_content_;
  std::size_t bytes_ = 0;
};

}  // namespace muster::overlay
