#include "framework/hosts/entry_lines.hpp"

#include <algorithm>
#include <muster/error.hpp>

#include "framework/toolbox/words.hpp"

namespace muster {

namespace {

/// `in_comment` carries a /* */ comment from one line to the next.
std::string without_comments(std::string_view line, bool& in_comment) {
  std::string kept;
  while (!line.empty()) {
    if (line.starts_with(in_comment ? "*/" : "/*")) {
      in_comment = !in_comment;
      kept += ' ';
      line.remove_prefix(2);
    } else if (!in_comment && (line.starts_with('#') || line.starts_with("//"))) {
      break;
    } else {
      if (!in_comment) kept += line.front();
      line.remove_prefix(1);
    }
  }
  return kept;
}

std::vector<EntryWord> entry_words(std::string_view line) {
  const auto take_word = [&line] {
    std::string word(line.substr(0, line.find_first_of(" \t=")));
    line = trim(line.substr(word.size()));
    return word;
  };
  std::vector<EntryWord> words;
  for (line = trim(line); !line.empty();) {
    EntryWord& word = words.emplace_back(EntryWord{take_word()});
    if (!line.starts_with('=')) continue;
    line = trim(line.substr(1));
    word.value = take_word();
  }
  return words;
}

}  // namespace

void for_each_entry(const std::vector<TextLine>& lines, const std::string& file,
                    const std::function<void(std::span<const EntryWord> words, const std::string& place)>& visit) {
  bool in_comment = false;
  std::size_t comment_line = 0;
  for (const TextLine& line : lines) {
    if (!in_comment) comment_line = line.number;
    const auto words = entry_words(without_comments(line.text, in_comment));
    if (words.empty()) continue;
    const std::string place = concat(file, ':', line.number);
    try {
      visit(words, place);
    } catch (const Error& error) {
      throw error.at(place);
    }
  }
  if (in_comment) throw usage_error("expected */ to close this comment").at(concat(file, ':', comment_line));
}

bool is_rank_entry(std::span<const EntryWord> words) {
  return words.size() > 1 && lower_case(words[0].text) == "rank" && !words[0].value && words[1].value;
}

}  // namespace muster
