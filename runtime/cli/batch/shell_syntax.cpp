#include "runtime/cli/batch/shell_syntax.hpp"

#include <algorithm>
#include <array>
#include <muster/shell.hpp>

namespace muster::cli {

namespace {

/// The constructs that are open at a script's end, the innermost last: each a quote, `(`, or `a` for arithmetic.
std::string open_constructs(std::string_view script) {
  std::string open;
  for (std::size_t at = 0; at < script.size(); ++at) {
    const char letter = script[at];
    const char inside = open.empty() ? ' ' : open.back();
    const std::string_view rest = script.substr(at);
    const bool closes = letter == ')'
                            ? inside == '(' || inside == 'a'
                            : letter == inside && !std::isalpha(letter & 0xff) && letter != ' ' && letter != '(';
    if (closes) {
      open.pop_back();
    } else if (inside == '\'') {
      continue;
    } else if (letter == '\\') {
      ++at;
    } else if (rest.starts_with("$(")) {
      open += rest.starts_with("$((") ? 'a' : '(';
      ++at;
    } else if (letter == '`' || (inside != '"' && (letter == '"' || letter == '\''))) {
      open += letter;
    } else if (letter == '(' && inside != '"') {
      open += inside == 'a' ? 'a' : '(';
    }
  }
  return open;
}

}  // namespace

bool is_shell_operator(std::string_view word) {
  return std::ranges::count(std::array{">", ">>", "<", "2>", "2>&1", "|", "||", "&&"}, word) > 0;
}

std::string bare_shell_operator(std::string_view line) {
  if (line.find_first_of("<>|&") == std::string_view::npos) return {};
  while (true) {
    line.remove_prefix(std::min(line.find_first_not_of(detail::blanks), line.size()));
    if (line.empty() || line.starts_with('#')) return {};
    const std::string_view typed = line.substr(0, line.find_first_of(detail::blanks));
    if (is_shell_operator(typed) || typed.starts_with('>')) return std::string(typed);
    detail::take_word(line);
  }
}

std::string reference_after(std::string_view script, std::size_t argument) {
  const std::string open = open_constructs(script);
  std::string reference = concat("${", argument, '}');
  if (open.ends_with('"') || open.ends_with('a')) return reference;
  return open.ends_with('\'') ? concat("'\"", reference, "\"'") : concat('"', reference, '"');
}

std::string line_of_words(const std::vector<std::string>& words) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter >= 0x80 ||
           std::string_view("%+,-./:=@_").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  std::string line;
  for (const std::string& word : words) {
    line += line.empty() ? "" : " ";
    line += !word.empty() && std::ranges::all_of(word, is_plain) ? word : shell_word(word);
  }
  return line;
}

}  // namespace muster::cli
