// Whole numbers, from text and to text.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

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

/// Throws a usage error, in which `what` names the number, unless the text is digits alone and within the bounds.
std::uint32_t parse_number(std::string_view text, std::string_view what, std::uint32_t least, std::uint32_t most);

std::string zero_padded(std::uint64_t number, std::size_t width);

}  // namespace muster
