// Which fragments are still to be given out, and how many each worker should have at a time.
#pragma once

#include <chrono>
#include <map>
#include <muster/id_set.hpp>

#include "runtime/library/muster/request.hpp"

namespace muster::library {

/// The fragments that are still to be given out. They are kept as ranges, so the memory does not grow with their
/// number.
class Backlog {
 public:
  /// Adds fragments that go to whichever rank asks first.
  void share(const IdSet& fragments) { shared_.insert(fragments); }
  void keep_for(Rank rank, std::uint32_t index);
  /// Takes back all that is kept for the rank.
  IdSet release(Rank rank);
  /// Up to `most` fragments: first those kept for the rank, and then at most `most_shared` others.
  IdSet take(Rank rank, std::uint32_t most, std::uint32_t most_shared);

  std::uint32_t shared_count() const { return shared_.size(); }
  /// Whether to stop placing fragments in advance.
  bool is_full() const { return kept_ranges_ >= most_kept_ranges; }

 private:
  static constexpr std::size_t most_kept_ranges = 16384;

  IdSet shared_;
  std::map<Rank, IdSet> kept_;
  std::size_t kept_ranges_ = 0;
};

/// How many fragments a worker may have at a time: one for each thread if they are long, so that the load balances, and
/// enough to hide the round trip if they are short.
class Window {
 public:
  explicit Window(std::uint32_t threads = 0) : threads_(threads), size_(threads) {}

  std::uint32_t threads() const { return threads_; }
  std::uint32_t size() const { return size_; }
  /// Adapts the size to the news that so many fragments have taken `busy` in all.
  void learn(std::size_t fragments, std::chrono::nanoseconds busy);

 private:
  std::uint32_t threads_;
  std::uint32_t size_;
};

}  // namespace muster::library
