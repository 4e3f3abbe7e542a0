// The job's key-value store as one host sees it, and the barrier that makes each host's puts known to all.
// That exchange is PMI's modex.
#pragma once

#include "table.hpp"

namespace muster::simple {

class Store {
 public:
  using Passed = std::function<void(bool)>;

  Store(const Job& job, PmiServices& services);

  /// Returns whether the entry fits.
  bool put(NamedValue entry);
  Value find(const std::string& key) const { return table_.find(key); }

  void enter_barrier(Rank rank, Passed passed);
  const IdSet& in_barrier() const { return in_barrier_; }
  /// Every barrier fails from now on.
  void ranks_lost();
  /// Ends the job for lack of memory. It first frees the store, since reporting takes memory too.
  void give_up();

 private:
  bool all_in_barrier() const;
  bool merge(const std::vector<Buffer>& shares);
  void leave_barrier(bool passed);

  const Job& job_;
  PmiServices& services_;
  Table table_;
  std::vector<NamedValue> unshared_;  // put here since the last barrier
  std::size_t bytes_shared_ = 0;      // by all hosts
  IdSet in_barrier_;
  std::vector<Passed> waiters_;
  bool has_lost_ranks_ = false;
};

}  // namespace muster::simple
