#include "node_attributes.hpp"

namespace muster::simple {

bool NodeAttributes::put(const NamedValue& entry) {
  if (!table_.put(entry)) return false;
  while (const auto waiter = waiters_.extract(entry.name)) {
    waiting_.erase(waiter.mapped().rank);
    waiter.mapped().found(entry.value);
  }
  return true;
}

void NodeAttributes::await(Rank rank, const std::string& key, Found found) {
  const Value value = find(key);
  if (value || key.size() > longest_key) return found(value);
  waiting_.insert(rank);
  waiters_.emplace(key, Waiter{rank, std::move(found)});
}

void NodeAttributes::end_waits() {
  waiting_ = {};
  for (const auto& [key, waiter] : std::exchange(waiters_, {})) waiter.found(std::nullopt);
}

}  // namespace muster::simple
