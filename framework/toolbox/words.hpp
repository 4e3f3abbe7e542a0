// Taking apart what users write, guessing what they meant, and formatting text for them.
#pragma once

#include <muster/shell.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace muster {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

/// The trimmed parts between separators, empty ones too. Blank text has none.
std::vector<std::string> split(std::string_view text, char separator);

/// Whether the name is the pattern, in which a final * stands for any ending.
inline bool matches_pattern(std::string_view name, std::string_view pattern) {
  return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1)) : name == pattern;
}

/// User's text for a message: in single quotes, with control characters spelled out, and cut short if it is long.
std::string in_quotes(std::string_view text);

/// The text with `?` for each control character.
std::string printable(std::string text);

/// Rows in aligned columns. Control characters in a cell are shown as `?`.
std::string table(std::vector<std::vector<std::string>> rows);

/// The candidate that `word` is most likely a misspelling of, if any is near enough.
std::optional<std::string> nearest_spelling(std::string_view word, const std::vector<std::string>& candidates);

/// A remedy: "did you mean 'NEAREST'?", or else `otherwise`.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates, std::string otherwise = {});

}  // namespace muster
