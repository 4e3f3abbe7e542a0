#include "runtime/cli/batch/shell_syntax.hpp"

#include <algorithm>
#include <array>
#include <muster/shell.hpp>

namespace muster::cli {

namespace {

constexpr char arithmetic = '+';
constexpr char comment = '#';
/// A here-document, or `case` between brackets. Only a full parser could tell where these end.
constexpr char unknown = '?';

bool is_escaped(std::string_view script, std::size_t at) {
  return (at - (script.substr(0, at).find_last_not_of('\\') + 1)) % 2 == 1;
}

/// The construct that starts at this place of plain shell code, apart from substitutions; or 0.
char construct_at(std::string_view script, std::size_t at, char inside) {
  const std::string_view rest = script.substr(at);
  if (rest.starts_with('"') || rest.starts_with('\'')) return rest.front();
  if (inside == arithmetic) return rest.starts_with('(') ? arithmetic : '\0';
  const bool starts_word = at == 0 || (std::string_view(" \t\n;&|(").find(script[at - 1]) != std::string_view::npos &&
                                       !is_escaped(script, at - 1));
  if (rest.starts_with("<<") || (starts_word && inside == '(' && rest.starts_with("case "))) return unknown;
  return rest.starts_with('(') || (starts_word && rest.starts_with(comment)) ? rest.front() : '\0';
}

bool closes(char letter, char inside) {
  if (inside == comment) return letter == '\n';
  if (inside == '(' || inside == arithmetic) return letter == ')';
  return letter == inside && inside != '\0';
}

/// The constructs that are open at a script's end, the innermost last: each a quote, `(`, `arithmetic`, `comment` or
/// `unknown`.
std::string open_constructs(std::string_view script) {
  std::string open;
  for (std::size_t at = 0; at < script.size() && !open.ends_with(unknown); ++at) {
    const char inside = open.empty() ? '\0' : open.back();
    const std::string_view rest = script.substr(at);
    if (closes(rest.front(), inside)) {
      open.pop_back();
    } else if (inside == '\'' || inside == comment) {
      continue;
    } else if (rest.starts_with('\\')) {
      ++at;
    } else if (rest.starts_with("$(")) {
      open += rest.starts_with("$((") ? arithmetic : '(';
      ++at;
    } else if (rest.starts_with('`')) {
      open += '`';
    } else if (const char construct = inside == '"' ? '\0' : construct_at(script, at, inside)) {
      open += construct;
    }
  }
  return open;
}

/// The words of the last simple command, as they were typed.
std::vector<std::string_view> last_command_of(std::string_view script) {
  std::vector<std::string_view> words;
  std::size_t end = script.size();
  for (std::size_t at = end; at-- > 0;) {
    const bool is_blank = script[at] == ' ' || script[at] == '\t';
    const bool ends_command =
        std::string_view(";&|\n").find(script[at]) != std::string_view::npos && !script.substr(0, at).ends_with('>');
    if ((!is_blank && !ends_command) || is_escaped(script, at) || !open_constructs(script.substr(0, at)).empty())
      continue;
    if (end > at + 1) words.insert(words.begin(), script.substr(at + 1, end - at - 1));
    if (ends_command) return words;
    end = at;
  }
  if (end > 0) words.insert(words.begin(), script.substr(0, end));
  return words;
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

bool takes_argument(std::string_view script) {
  if (!open_constructs(script).empty()) return false;
  bool is_file = false;
  for (const std::string_view word : last_command_of(script)) {
    const std::string_view start = word.substr(0, word.find_first_of("=<>"));
    const bool is_prefix = word == "!" || (start != word && start.find_first_of("/\"'$") == std::string_view::npos &&
                                           (word[start.size()] == '=' || start.size() <= 1));
    if (!is_file && !is_prefix) return true;
    is_file = word.ends_with('<') || word.ends_with('>');
  }
  return is_file;
}

void append_reference(std::string& script, const std::string& variable) {
  const std::string open = open_constructs(script);
  if (open.ends_with(unknown)) {
    throw usage_error("a value cannot be quoted behind `<<`, or behind `case` in brackets",
                      "start the script with `value={};` and use $value");
  }
  const bool is_literal = open.ends_with('\'');
  // A `$` or a backslash just before the reference would change its meaning, and so is escaped.
  if (!is_literal && (script.ends_with('$') || script.ends_with('\\')) && !is_escaped(script, script.size() - 1))
    script.insert(script.size() - 1, "\\");
  const char* quote = open.ends_with('"') || open.ends_with(arithmetic) ? "" : "\"";
  const char* gap = is_literal ? "'" : "";
  script += concat(gap, quote, "${", variable, '}', quote, gap);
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
