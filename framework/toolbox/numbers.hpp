// Whole numbers and ranges of them, from text and to text.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace muster {

inline constexpr std::string_view decimal_digits = "0123456789";

/// Nothing unless all of the text is a decimal number that fits the type.
template <class Number>
std::optional<Number> whole_number(std::string_view text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// The two ends of one item of a list such as "0-3,8". A single number is both ends.
inline std::pair<std::string_view, std::string_view> range_ends(std::string_view item) {
  const std::size_t dash = item.find('-');
  return {item.substr(0, dash), dash == std::string_view::npos ? item : item.substr(dash + 1)};
}

/// The first and the last number of such an item. Nothing unless both fit the type, and the range does not fall.
template <class Number>
std::optional<std::pair<Number, Number>> whole_range(std::string_view item) {
  const auto ends = range_ends(item);
  const auto first = whole_number<Number>(ends.first);
  const auto last = whole_number<Number>(ends.second);
  if (!first || !last || *last < *first) return std::nullopt;
  return std::pair(*first, *last);
}

/// Throws a usage error, in which `what` names the number, unless the text is digits alone and within the bounds.
std::uint32_t parse_number(std::string_view text, std::string_view what, std::uint32_t least, std::uint32_t most);

std::string zero_padded(std::uint64_t number, std::size_t width);

}  // namespace muster
