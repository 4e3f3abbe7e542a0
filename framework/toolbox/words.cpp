#include "framework/toolbox/words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace muster {

namespace {

/// Insertions, deletions, substitutions and swaps of neighbours.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  auto above = row;
  auto two_above = row;
  for (std::size_t i = 1; i <= from.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1])
        row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(detail::blanks), text.size()));
  return text.substr(0, text.find_last_not_of(detail::blanks) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lowered;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  if (trim(text).empty()) return parts;
  for (std::size_t start = 0; start <= text.size();) {
    const auto end = std::min(text.find(separator, start), text.size());
    parts.emplace_back(trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 200;
  std::string shown = "'";
  for (const char character : text.substr(0, longest)) {
    const auto code = static_cast<unsigned char>(character);
    shown += code < 0x20 || code == 0x7f ? fmt::format("\\x{:02x}", code) : concat(character);
  }
  // A no-break space, as copied from a web page, would look like a blank.
  for (auto at = shown.find("\u00a0"); at != std::string::npos; at = shown.find("\u00a0", at))
    shown.replace(at, 2, "\\u00a0");
  return shown + (text.size() > longest ? "...'" : "'");
}

std::optional<std::string> nearest_spelling(std::string_view word, const std::vector<std::string>& candidates) {
  const std::string lowered = lower_case(word);
  std::optional<std::string> nearest;
  std::size_t too_far = std::clamp<std::size_t>(word.size() / 3, 1, 4) + 1;
  for (const auto& candidate : candidates) {
    if (word.size() >= candidate.size() + too_far) continue;
    const auto distance = edit_distance(lowered, lower_case(candidate));
    if (distance < too_far) {
      too_far = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates, std::string otherwise) {
  const auto nearest = nearest_spelling(word, candidates);
  return nearest ? concat("did you mean '", *nearest, "'?") : std::move(otherwise);
}

std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char byte) { return byte < ' '; }, '?');
  return text;
}

std::string table(std::vector<std::vector<std::string>> rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  std::string text;
  for (auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) row[column].resize(widths[column], ' ');
    std::string line = join(row, "  ");
    line.erase(line.find_last_not_of(' ') + 1);
    text += printable(std::move(line)) + '\n';
  }
  return text;
}

}  // namespace muster
