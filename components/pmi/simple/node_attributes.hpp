// PMI-2's values that stay on one host, where a rank may wait for another to put one.
#pragma once

#include "table.hpp"

namespace muster::simple {

class NodeAttributes {
 public:
  /// Returns whether the entry fits.
  bool put(const NamedValue& entry);
  Value find(const std::string& key) const { return table_.find(key); }

  /// A rank waits for one key at a time.
  void await(Rank rank, const std::string& key, Found found);
  const IdSet& waiting() const { return waiting_; }
  /// Tells those who wait that there is no value.
  void end_waits();

 private:
  struct Waiter {
    Rank rank;
    Found found;
  };

  Table table_;
  IdSet waiting_;
  std::multimap<std::string, Waiter> waiters_;
};

}  // namespace muster::simple
