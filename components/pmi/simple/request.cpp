#include "request.hpp"

#include <fmt/format.h>

#include "framework/toolbox/numbers.hpp"

namespace muster::simple {
namespace {

constexpr std::size_t longest_request = std::size_t{1} << 20;
constexpr std::size_t length_digits = 6;

/// Whether the field may hold spaces, and so runs to the end of its line.
bool is_free_text(std::string_view field) { return field.starts_with("value=") || field.starts_with("message="); }

SimpleRequest parse_pmi1(std::string_view text, char separator) {
  SimpleRequest request;
  while (!text.empty()) {
    const auto field = separator == ' ' && is_free_text(text) ? text : text.substr(0, text.find(separator));
    request.add(field);
    text.remove_prefix(std::min(field.size() + 1, text.size()));
  }
  request.command = request.text(separator == ' ' ? "cmd" : "mcmd");
  return request;
}

std::optional<SimpleRequest> take_pmi1(std::string& input) {
  const bool has_lines = input.starts_with("mcmd=");
  const std::string_view ending = has_lines ? "\nendcmd\n" : "\n";
  const auto length = input.find(ending);
  if (length == std::string::npos) {
    if (input.size() > longest_request) throw Error("a request is longer than 1 MiB");
    return std::nullopt;
  }
  SimpleRequest request = parse_pmi1(std::string_view(input).substr(0, length), has_lines ? '\n' : ' ');
  input.erase(0, length + ending.size());
  return request;
}

/// Removes a field and the single semicolon that ends it.
std::string take_pmi2_field(std::string_view& text) {
  std::string field;
  while (!text.empty()) {
    const bool is_doubled = text.starts_with(";;");
    const char letter = text.front();
    text.remove_prefix(is_doubled ? 2 : 1);
    if (letter == ';' && !is_doubled) break;
    field += letter;
  }
  return field;
}

SimpleRequest parse_pmi2(std::string_view text) {
  SimpleRequest request;
  request.version = 2;
  while (!text.empty()) {
    const std::string field = take_pmi2_field(text);
    if (field.starts_with("subcmd=")) request.sections.emplace_back();
    Fields& open = request.sections.empty() ? request : request.sections.back();
    open.add(field);
  }
  request.command = request.text("cmd");
  return request;
}

std::optional<SimpleRequest> take_pmi2(std::string& input) {
  if (input.size() < length_digits) return std::nullopt;
  // Slurm's client pads the length on the right, and MPICH's on the left.
  const std::size_t padding = std::min(input.find_first_not_of(' '), length_digits);
  const auto digits = std::string_view(input).substr(padding, length_digits - padding);
  const auto length = whole_number<std::size_t>(digits.substr(0, digits.find(' '))).value_or(0);
  if (input.size() < length_digits + length) return std::nullopt;
  SimpleRequest request = parse_pmi2(std::string_view(input).substr(length_digits, length));
  input.erase(0, length_digits + length);
  return request;
}

}  // namespace

void Fields::add(std::string_view field) {
  const auto equals = field.find('=');
  if (equals != std::string_view::npos) values_.emplace(field.substr(0, equals), field.substr(equals + 1));
  size_ += sizeof(std::string) + field.size();
}

const std::string& Fields::text(const std::string& key) const {
  const auto field = values_.find(key);
  if (field == values_.end()) throw Error(concat("a request lacks the field ", key));
  return field->second;
}

std::int64_t Fields::number(const std::string& key) const {
  const auto value = whole_number<std::int64_t>(text(key));
  if (!value) throw Error(concat("the field ", key, " is not a number"));
  return *value;
}

std::string Fields::text_or(const std::string& key, const std::string& otherwise) const {
  return has(key) ? text(key) : otherwise;
}

std::int64_t Fields::number_or(const std::string& key, std::int64_t otherwise) const {
  return has(key) ? number(key) : otherwise;
}

std::optional<SimpleRequest> SimpleRequest::take(std::string& input) {
  const auto start = std::string_view(input).substr(0, length_digits);
  const bool has_length = start.find_first_not_of("0123456789 ") == std::string_view::npos;
  return has_length ? take_pmi2(input) : take_pmi1(input);
}

std::string pmi2_message(const std::string& command, const std::vector<NamedValue>& fields) {
  std::string body;
  const auto add = [&body](const std::string& key, const std::string& value) {
    body += key + '=';
    for (const char letter : value) body.append(letter == ';' ? 2 : 1, letter);
    body += ';';
  };
  add("cmd", command);
  for (const auto& [key, value] : fields) add(key, value);
  return fmt::format("{:<{}}", body.size(), length_digits) + body;
}

}  // namespace muster::simple
