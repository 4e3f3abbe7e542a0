// Command lines that users write into a parameter, and words for a remote shell.
#pragma once

#include <algorithm>
#include <muster/error.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace muster {

namespace detail {

inline constexpr std::string_view blanks = " \t\r\n\f\v";

/// Moves a quoted passage from the front of `rest` to `word`.
inline void take_quoted(std::string_view& rest, std::string& word) {
  const char quote = rest.front();
  for (std::size_t at = 1; at < rest.size(); ++at) {
    if (rest[at] == quote) return rest.remove_prefix(at + 1);
    const bool escapes = quote == '"' && rest[at] == '\\' && at + 1 < rest.size() &&
                         std::string_view("\"\\$`").find(rest[at + 1]) != std::string_view::npos;
    word += rest[escapes ? ++at : at];
  }
  throw usage_error(concat("a quote (", quote, ") is not closed"), "close it on the same line");
}

inline std::string take_word(std::string_view& rest) {
  std::string word;
  while (!rest.empty() && blanks.find(rest.front()) == std::string_view::npos) {
    if (rest.front() == '"' || rest.front() == '\'') {
      take_quoted(rest, word);
      continue;
    }
    if (rest.front() == '\\') rest.remove_prefix(1);
    if (rest.empty()) throw usage_error("the line ends in a backslash", "lines cannot be continued; join them");
    word += rest.front();
    rest.remove_prefix(1);
  }
  return word;
}

}  // namespace detail

/// Splits as a shell does, with quotes, backslashes and a comment from a word that starts with #, but expands
/// nothing. Throws a usage error for a quote that is not closed.
inline std::vector<std::string> split_words(std::string_view line) {
  std::vector<std::string> words;
  while (true) {
    line.remove_prefix(std::min(line.find_first_not_of(detail::blanks), line.size()));
    if (line.empty() || line.front() == '#') return words;
    words.push_back(detail::take_word(line));
  }
}

/// For Parameter::check.
inline void check_words(std::string_view line) { split_words(line); }

/// The text as one word for a shell, whatever it holds.
inline std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : concat(letter);
  return word + "'";
}

}  // namespace muster
