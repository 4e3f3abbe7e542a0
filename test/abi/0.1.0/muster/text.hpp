// Building messages from parts.
#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <string>
#include <string_view>

namespace muster {

namespace detail {
inline void append(std::string& text, std::string_view part) { text += part; }
inline void append(std::string& text, std::integral auto part) {
  if constexpr (std::same_as<decltype(part), char>) {
    text += part;
  } else {
    text += std::to_string(part);
  }
}
inline void append(std::string& text, std::floating_point auto part) {
  std::array<char, 64> digits{};
  text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), part).ptr);
}
}  // namespace detail

/// Joins strings, characters and numbers: `concat("rank ", 3, " on ", host)`.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  (detail::append(text, parts), ...);
  return text;
}

/// The strings of a range with `separator` between them.
template <class Range>
std::string join(const Range& parts, std::string_view separator) {
  std::string text;
  std::string_view before;
  for (const auto& part : parts) {
    text += before;
    detail::append(text, part);
    before = separator;
  }
  return text;
}

}  // namespace muster
