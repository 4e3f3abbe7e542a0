// Keys and values, with a bound on what the ranks of one host put there.
#pragma once

#include <unordered_map>

#include "request.hpp"

namespace muster::simple {

using Value = std::optional<std::string>;
/// Gets the value, or nothing if there is none.
using Found = std::function<void(const Value&)>;

inline std::size_t cost_of(const NamedValue& entry) { return sizeof entry + entry.name.size() + entry.value.size(); }

class Table {
 public:
  /// Returns whether the entry fits.
  bool put(const NamedValue& entry) {
    if (entry.name.size() > longest_key || entry.value.size() > longest_value || bytes_put_ >= most_bytes_put)
      return false;
    bytes_put_ += cost_of(entry);
    set(entry);
    return true;
  }
  /// Like put(), but without the limits, which the caller must keep.
  void set(NamedValue entry) { values_[entry.name] = std::move(entry.value); }

  Value find(const std::string& key) const {
    const auto entry = values_.find(key);
    return entry == values_.end() ? Value() : entry->second;
  }
  void clear() { values_.clear(); }

 private:
  static constexpr std::size_t most_bytes_put = std::size_t{256} << 20;

  std::unordered_map<std::string, std::string> values_;
  std::size_t bytes_put_ = 0;
};

}  // namespace muster::simple
