// Building messages from parts.
#pragma once

#include <concepts>
#include <string>
#include <string_view>

namespace muster {

namespace detail {
inline void append(std::string& text, std::string_view part) { text += part; }
inline void append(std::string& text, char part) { text += part; }
inline void append(std::string& text, std::integral auto part) { text += std::to_string(part); }
}  // namespace detail

/// Joins strings, characters and integers: `concat("rank ", 3, " on ", host)`.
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
