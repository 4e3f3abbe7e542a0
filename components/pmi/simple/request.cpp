#include "request.hpp"

#include <charconv>
#include <limits>

namespace muster::pmi1 {
namespace {

constexpr std::size_t longest_request = std::size_t{1} << 20;
constexpr std::size_t most_programs = 4096;
constexpr std::size_t longest_mapping = longest_value - 64;  // leaves room for the rest of the reply

/// Whether the field may hold spaces, and so runs to the end of its line.
bool is_free_text(std::string_view key) { return key == "value" || key == "message"; }

/// "(vector,(FIRST HOST,HOSTS,RANKS ON EACH),...)"
std::optional<std::string> as_blocks(std::span<const std::uint32_t> hosts) {
  std::size_t next = 0;
  auto run_length = [&] {
    std::size_t end = next;
    while (end < hosts.size() && hosts[end] == hosts[next]) ++end;
    return end - next;
  };
  std::string text = "(vector";
  while (next < hosts.size()) {
    const std::uint32_t first = hosts[next];
    const std::size_t each = run_length();
    std::uint32_t count = 0;
    for (; next < hosts.size() && hosts[next] == first + count && run_length() == each; next += each) ++count;
    text += concat(",(", first, ',', count, ',', each, ')');
    if (text.size() > longest_mapping) return std::nullopt;
  }
  return text + ')';
}

/// The length of the shortest start that, repeated, gives the whole sequence (by the Knuth-Morris-Pratt table).
std::size_t period_of(const std::vector<std::uint32_t>& hosts) {
  std::vector<std::size_t> border(hosts.size());
  for (std::size_t index = 1, length = 0; index < hosts.size(); ++index) {
    while (length > 0 && hosts[index] != hosts[length]) length = border[length - 1];
    if (hosts[index] == hosts[length]) ++length;
    border[index] = length;
  }
  return hosts.size() - border.back();
}

void apply_hint(SpawnProgram& program, const std::string& key, const std::string& value) {
  if (key == "wdir") program.directory = value;
  if (key == "host" || key == "hosts") program.hosts = value;
  if (key == "map_by") program.map_by = value;
  if (key == "path" && program.arguments[0].find('/') == std::string::npos)
    program.arguments[0] = concat(value, '/', program.arguments[0]);
}

}  // namespace

std::optional<Request> Request::take(std::string& input) {
  const bool has_lines = input.starts_with("mcmd=");
  const std::string_view ending = has_lines ? "\nendcmd\n" : "\n";
  const auto length = input.find(ending);
  if (length == std::string::npos) {
    if (input.size() > longest_request) throw Error("a request is longer than 1 MiB");
    return std::nullopt;
  }
  Request request(std::string_view(input).substr(0, length), has_lines ? '\n' : ' ');
  input.erase(0, length + ending.size());
  return request;
}

Request::Request(std::string_view fields, char separator) {
  while (!fields.empty()) {
    auto field = fields.substr(0, fields.find(separator));
    const auto key = field.substr(0, field.find('='));
    if (separator == ' ' && is_free_text(key)) field = fields;
    if (key.size() < field.size()) fields_.emplace(key, field.substr(key.size() + 1));
    size_ += sizeof(std::string) + field.size();
    fields.remove_prefix(std::min(field.size() + 1, fields.size()));
  }
  command_ = text(separator == ' ' ? "cmd" : "mcmd");
}

const std::string& Request::text(const std::string& key) const {
  const auto field = fields_.find(key);
  if (field == fields_.end()) throw Error(concat("a request lacks the field ", key));
  return field->second;
}

std::int64_t Request::number(const std::string& key) const {
  const std::string& digits = text(key);
  std::int64_t value = 0;
  const auto [end, fault] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (fault != std::errc{} || *end != '\0') throw Error(concat("the field ", key, " is not a number"));
  return value;
}

std::string Request::text_or(const std::string& key, const std::string& otherwise) const {
  return fields_.contains(key) ? text(key) : otherwise;
}

bool Spawn::add(const Request& part) {
  const auto count = part.number("nprocs");
  if (count < 1 || count > std::numeric_limits<int>::max()) throw Error(concat("a spawn of ", count, " ranks"));
  if (programs.size() == most_programs) throw Error(concat("a spawn of more than ", most_programs, " programs"));

  size += part.size();
  SpawnProgram& program = programs.emplace_back();
  program.count = static_cast<std::uint32_t>(count);
  program.arguments = {part.text("execname")};
  for (std::int64_t index = 1; index <= part.number("argcnt"); ++index)
    program.arguments.push_back(part.text(concat("arg", index)));
  for (std::int64_t index = 0; index < part.number("info_num"); ++index)
    apply_hint(program, part.text(concat("info_key_", index)), part.text(concat("info_val_", index)));

  inheritance.clear();  // Each part repeats it.
  for (std::int64_t index = 0; index < part.number("preput_num"); ++index)
    inheritance.push_back({part.text(concat("preput_key_", index)), part.text(concat("preput_val_", index))});
  return part.number("spawnssofar") >= part.number("totspawns");
}

std::optional<std::string> process_mapping(const std::vector<std::uint32_t>& hosts) {
  if (auto whole = as_blocks(hosts)) return whole;
  // Clients repeat the blocks until they have placed every rank.
  return as_blocks(std::span(hosts).first(period_of(hosts)));
}

}  // namespace muster::pmi1
