// A set of small integers (ranks, hosts, CPUs) kept as ranges, so that consecutive ones take no more memory than one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <muster/text.hpp>
#include <utility>
#include <vector>

namespace muster {

class IdSet {
 public:
  /// Any value but the type's largest.
  using Id = std::uint32_t;

  /// The ids from `first` up to, but without, `end`.
  struct Range {
    Id first;
    Id end;
    bool operator==(const Range&) const = default;
  };

  class Iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using difference_type = std::ptrdiff_t;
    using value_type = Id;
    using pointer = void;
    using reference = Id;

    Iterator() = default;
    Iterator(const Range* range, Id offset) : range_(range), offset_(offset) {}
    Id operator*() const { return range_->first + offset_; }
    Iterator& operator++() {
      if (++offset_ == range_->end - range_->first) *this = {range_ + 1, 0};
      return *this;
    }
    Iterator operator++(int) { return std::exchange(*this, ++Iterator(*this)); }
    bool operator==(const Iterator&) const = default;

   private:
    const Range* range_ = nullptr;
    Id offset_ = 0;
  };

  static IdSet of(Id id) { return between(id, id + 1); }
  static IdSet between(Id first, Id end) {
    IdSet set;
    set.insert(Range{first, end});
    return set;
  }

  void insert(Id id) { insert(Range{id, id + 1}); }
  void insert(Range range) {
    if (range.first >= range.end) return;
    auto from = std::ranges::lower_bound(ranges_, range.first, {}, &Range::end);
    auto to = std::ranges::upper_bound(ranges_, range.end, {}, &Range::first);
    if (from != to) range = {std::min(range.first, from->first), std::max(range.end, (to - 1)->end)};
    ranges_.insert(ranges_.erase(from, to), range);
  }
  void insert(const IdSet& other) {
    for (const Range range : other.ranges_) insert(range);
  }

  void erase(Id id) { erase(Range{id, id + 1}); }
  void erase(Range range) {
    auto from = std::ranges::upper_bound(ranges_, range.first, {}, &Range::end);
    auto to = std::ranges::lower_bound(ranges_, range.end, {}, &Range::first);
    if (from >= to) return;
    const Range before{from->first, range.first};
    const Range after{range.end, (to - 1)->end};
    ranges_.erase(from, to);
    insert(before);
    insert(after);
  }
  void erase(const IdSet& other) {
    if (&other == this) return ranges_.clear();
    for (const Range range : other.ranges_) erase(range);
  }

  /// The ids that are in both sets.
  IdSet operator&(const IdSet& other) const {
    IdSet both;
    for (const Range range : ranges_) {
      auto next = std::ranges::upper_bound(other.ranges_, range.first, {}, &Range::end);
      for (; next != other.ranges_.end() && next->first < range.end; ++next)
        both.ranges_.push_back({std::max(range.first, next->first), std::min(range.end, next->end)});
    }
    return both;
  }

  bool contains(Id id) const {
    auto range = std::ranges::upper_bound(ranges_, id, {}, &Range::end);
    return range != ranges_.end() && range->first <= id;
  }
  bool empty() const { return ranges_.empty(); }
  Id size() const { return empty() ? 0 : count_below(ranges_.back().end); }

  /// How many members are smaller than `id`: a member's position.
  Id count_below(Id id) const {
    Id count = 0;
    for (const Range range : ranges_) {
      if (range.first >= id) break;
      count += std::min(range.end, id) - range.first;
    }
    return count;
  }

  /// The member at a position, which must be below size().
  Id operator[](Id position) const {
    const Range* range = ranges_.data();
    for (; position >= range->end - range->first; ++range) position -= range->end - range->first;
    return range->first + position;
  }

  Iterator begin() const { return {ranges_.data(), 0}; }
  Iterator end() const { return {ranges_.data() + ranges_.size(), 0}; }
  const std::vector<Range>& ranges() const { return ranges_; }
  bool operator==(const IdSet&) const = default;

  /// List form: "0-3,8".
  std::string to_string() const {
    std::string text;
    for (const Range range : ranges_) {
      text += concat(text.empty() ? "" : ",", range.first);
      if (range.end - range.first > 1) text += concat('-', range.end - 1);
    }
    return text;
  }

 private:
  std::vector<Range> ranges_;  // ascending, and neither touching nor empty
};

}  // namespace muster
