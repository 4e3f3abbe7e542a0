#include "framework/mca/parameter_file.hpp"

#include <muster/environment.hpp>
#include <muster/error.hpp>

#include "framework/toolbox/words.hpp"

namespace muster::mca {

namespace {

constexpr const char* line_forms = "write NAME = VALUE, --mca NAME VALUE or -x NAME[=VALUE]";

/// Where the quote that opens at `start` closes, or npos.
std::size_t closing_quote(std::string_view text, std::size_t start) {
  for (auto at = start + 1; at < text.size(); ++at) {
    if (text[at] == text[start]) return at;
    if (text[at] == '\\' && text[start] == '"') ++at;
  }
  return std::string_view::npos;
}

bool is_quote(char character) { return character == '"' || character == '\''; }

/// A comment starts at a # that follows a blank and stands outside quotes.
std::string_view before_comment(std::string_view text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (at > 0 && text[at - 1] != ' ' && text[at - 1] != '\t' && text[at - 1] != '=') continue;
    if (text[at] == '#' && at > 0 && text[at - 1] != '=') return text.substr(0, at);
    if (is_quote(text[at]) && closing_quote(text, at) != std::string_view::npos) at = closing_quote(text, at);
  }
  return text;
}

/// Quotes around the whole value are dropped. Others belong to it, as in a command with quoted words.
std::string assigned_value(std::string_view text) {
  const auto value = trim(before_comment(text));
  if (value.empty() || !is_quote(value.front())) return std::string(value);
  const auto close = closing_quote(value, 0);
  if (close != std::string_view::npos && close + 1 < value.size()) return std::string(value);
  return split_words(value).front();
}

ParameterFile::Entry parse_assignment(std::string_view line, const std::string& place) {
  const auto equals = line.find('=');
  if (equals == std::string_view::npos) throw usage_error(concat(in_quotes(line), " sets nothing"), line_forms);
  const auto name = trim(line.substr(0, equals));
  require_parameter_name(name);
  return {std::string(name), assigned_value(line.substr(equals + 1)), place};
}

void parse_option_line(std::string_view line, const std::string& place, ParameterFile& file) {
  const auto words = split_words(line);
  for (std::size_t at = 0; at < words.size();) {
    const std::string& option = words[at];
    if (option == "--mca" || option == "-mca") {
      if (at + 2 >= words.size()) throw usage_error(concat(option, " needs a name and a value"), line_forms);
      require_parameter_name(words[at + 1]);
      file.parameters.push_back({words[at + 1], words[at + 2], place});
      at += 3;
    } else if (option == "-x" || option == "--x") {
      if (at + 1 == words.size() || Environment::name_of(words[at + 1]).empty() || words[at + 1].starts_with('-'))
        throw usage_error(concat(option, " needs the name of a variable"), line_forms);
      file.exports.push_back({words[at + 1], "", place});
      at += 2;
    } else {
      throw usage_error(concat(in_quotes(option), " is neither --mca nor -x"),
                        concat(line_forms, ", and quote a value that has blanks"));
    }
  }
}

void parse_line(std::string_view line, const std::string& place, ParameterFile& file) {
  if (line.empty() || line.starts_with('#') || line.starts_with("//")) return;
  if (line.starts_with('-')) {
    parse_option_line(line, place, file);
  } else {
    file.parameters.push_back(parse_assignment(line, place));
  }
  if (file.parameters.size() + file.exports.size() > ParameterFile::entry_limit)
    throw usage_error(concat("the file has more than ", ParameterFile::entry_limit, " settings"),
                      "check that it is the right file");
}

}  // namespace

ParameterFile ParameterFile::parse(const std::vector<TextLine>& lines, const std::string& path) {
  ParameterFile file;
  for (const auto& line : lines) {
    const auto place = concat(path, ':', line.number);
    try {
      parse_line(trim(line.text), place, file);
    } catch (const Error& error) {
      throw error.at(place);
    }
  }
  return file;
}

void require_parameter_name(std::string_view name) {
  constexpr std::size_t longest = 256;
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
  if (name.empty() || name.size() > longest || name.starts_with('-') ||
      name.find_first_not_of(allowed) != std::string_view::npos)
    throw usage_error(concat(in_quotes(name), " cannot be the name of a parameter"),
                      "a name is made of letters, digits and underscores, and its value is given apart from it");
}

}  // namespace muster::mca
