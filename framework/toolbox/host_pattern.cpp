#include "framework/toolbox/host_pattern.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <muster/error.hpp>
#include <utility>

#include "framework/toolbox/words.hpp"

namespace muster {

namespace {

constexpr std::size_t longest_name = 255;
constexpr std::string_view name_punctuation = "._-";

std::string ipv6_address(std::string_view text) {
  const bool bracketed = text.starts_with('[') && text.ends_with(']');
  const std::string_view bare = bracketed ? text.substr(1, text.size() - 2) : text;
  const std::string address(bare.substr(0, bare.find('%')));
  in6_addr parsed{};
  if (::inet_pton(AF_INET6, address.c_str(), &parsed) != 1) {
    throw usage_error(concat("expected HOST, HOST:SLOTS or an IPv6 address, but found ", in_quotes(text)),
                      "put an IPv6 address in brackets to give it a count, as in [fd00::1]:4");
  }
  check_name(bare, "host", ":%._-");
  return std::string(bare);
}

}  // namespace

void check_name(std::string_view name, std::string_view kind, std::string_view punctuation) {
  const auto is_plain = [punctuation](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ||
           punctuation.find(letter) != std::string_view::npos;
  };
  if (name.empty() || name.starts_with('-') || name.size() > longest_name || !std::ranges::all_of(name, is_plain)) {
    throw usage_error(concat("expected a ", kind, " name, but found ", name.empty() ? "nothing" : in_quotes(name)),
                      concat("a name has up to ", longest_name, " letters, digits and characters of '", punctuation,
                             "', and does not start with '-'"));
  }
}

std::vector<std::string_view> host_items(std::string_view list) {
  // A list made by a script often ends in a comma.
  if (list.ends_with(',')) list.remove_suffix(1);
  std::vector<std::string_view> items;
  bool in_brackets = false;
  std::size_t start = 0;
  for (std::size_t at = 0; at < list.size(); ++at) {
    in_brackets = list[at] == '[' || (in_brackets && list[at] != ']');
    if (list[at] != ',' || in_brackets) continue;
    items.push_back(trim(list.substr(start, at - start)));
    start = at + 1;
  }
  items.push_back(trim(list.substr(start)));
  return items;
}

HostPattern::HostPattern(std::string_view text) {
  if (is_relative_host(text)) {
    start_ = concat("+n", parse_number(text.substr(2), "a relative host", 0, max_hosts));
  } else if (text.find(':') != std::string_view::npos) {
    start_ = ipv6_address(text);
  } else {
    parse_groups(text);
  }
}

HostPattern::Numbers HostPattern::parse_range(std::string_view text) {
  const auto range = whole_range<std::uint64_t>(text);
  if (!range)
    throw usage_error(concat("expected a number or a rising range such as 01-16, but found ", in_quotes(text)));
  return {range->first, range->second, range_ends(text).first.size()};
}

void HostPattern::parse_groups(std::string_view text) {
  std::size_t open = text.find('[');
  start_ = text.substr(0, open);
  std::string longest = start_;
  while (open != std::string_view::npos) {
    const std::size_t close = text.find(']', open);
    if (close == std::string_view::npos) throw usage_error(concat("expected a closing ] in ", in_quotes(text)));
    Group& group = groups_.emplace_back();
    for (const auto& range : split(text.substr(open + 1, close - open - 1), ','))
      group.ranges.push_back(parse_range(range));
    if (group.ranges.empty()) throw usage_error(concat("expected numbers between the brackets of ", in_quotes(text)));
    open = text.find('[', close);
    group.after = text.substr(close + 1, open - close - 1);
    const auto last_of = [](const Numbers& range) { return zero_padded(range.last, range.width); };
    const auto widest = std::ranges::max(group.ranges, {}, [&](const Numbers& range) { return last_of(range).size(); });
    longest += last_of(widest) + group.after;
  }
  check_name(longest, "host", name_punctuation);
}

std::uint64_t HostPattern::size() const {
  constexpr std::uint64_t too_many = max_hosts + 1;
  std::uint64_t size = 1;
  for (const Group& group : groups_) {
    std::uint64_t choices = 0;
    for (const Numbers& range : group.ranges) choices += std::min(range.last - range.first, too_many) + 1;
    size = std::min(size * std::min(choices, too_many), too_many);
  }
  return size;
}

std::vector<std::string> HostPattern::expand() const {
  std::vector<std::string> names{start_};
  for (const Group& group : groups_) {
    for (const std::string& start : std::exchange(names, {})) {
      for (const auto [first, last, width] : group.ranges) {
        for (std::uint64_t step = 0; step <= last - first; ++step)
          names.push_back(concat(start, zero_padded(first + step, width), group.after));
      }
    }
  }
  return names;
}

}  // namespace muster
