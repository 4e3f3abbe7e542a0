// The two compressed lists in which Slurm describes an allocation. Both throw an Error on what is malformed or too
// long.
#pragma once

#include <charconv>
#include <cstdint>
#include <muster/error.hpp>
#include <string>
#include <vector>

namespace muster::slurm {

inline constexpr std::size_t max_nodes = 1 << 20;

inline void check_length(std::uint64_t nodes) {
  if (nodes > max_nodes) throw Error(concat("more than ", max_nodes, " nodes"));
}

/// Removes `token` from the front of `text`, if it is there.
inline bool take(std::string_view& text, std::string_view token) {
  if (!text.starts_with(token)) return false;
  text.remove_prefix(token.size());
  return true;
}

inline Error expected(std::string_view what, std::string_view text) {
  return Error(text.empty() ? concat("expected ", what, " at the end")
                            : concat("expected ", what, " at '", text.substr(0, 20), '\''));
}

inline std::uint32_t take_number(std::string_view& text) {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) throw expected("a number", text);
  text.remove_prefix(end - text.data());
  return number;
}

/// Takes "08-10,12]" and returns 08, 09, 10 and 12.
inline std::vector<std::string> take_numbers(std::string_view& text) {
  std::vector<std::string> numbers;
  do {
    const auto before = text.size();
    const std::uint64_t first = take_number(text);
    const auto width = before - text.size();
    const std::uint64_t last = take(text, "-") ? take_number(text) : first;
    if (last < first) throw Error(concat("the range ", first, '-', last, " runs backwards"));
    check_length(numbers.size() + last - first + 1);
    for (auto number = first; number <= last; ++number) {
      auto& digits = numbers.emplace_back(concat(number));
      if (digits.size() < width) digits.insert(0, width - digits.size(), '0');
    }
  } while (take(text, ","));
  if (!take(text, "]")) throw expected("']'", text);
  return numbers;
}

/// Takes one pattern, such as "rack[1-2]n[01-16]", and returns its names.
inline std::vector<std::string> take_pattern(std::string_view& text) {
  if (text.empty() || text.front() == ',') throw expected("a node's name", text);
  std::vector<std::string> names(1);
  while (true) {
    const auto literal = text.substr(0, text.find_first_of("[],"));
    text.remove_prefix(literal.size());
    for (auto& name : names) name += literal;
    if (!take(text, "[")) return names;

    const auto numbers = take_numbers(text);
    check_length(names.size() * numbers.size());
    std::vector<std::string> longer;
    for (const auto& name : names) {
      for (const auto& number : numbers) longer.push_back(name + number);
    }
    names = std::move(longer);
  }
}

/// "n[1-2],gpu7" is n1, n2 and gpu7.
inline std::vector<std::string> expand_nodes(std::string_view text) {
  std::vector<std::string> nodes;
  do {
    const auto names = take_pattern(text);
    check_length(nodes.size() + names.size());
    nodes.insert(nodes.end(), names.begin(), names.end());
  } while (take(text, ","));
  if (!text.empty()) throw expected("','", text);
  return nodes;
}

/// "4(x2),1" is 4, 4 and 1.
inline std::vector<std::uint32_t> expand_counts(std::string_view text) {
  std::vector<std::uint32_t> counts;
  do {
    const auto count = take_number(text);
    std::size_t times = 1;
    if (take(text, "(x")) {
      times = take_number(text);
      if (!take(text, ")")) throw expected("')'", text);
    }
    check_length(counts.size() + times);
    counts.insert(counts.end(), times, count);
  } while (take(text, ","));
  if (!text.empty()) throw expected("','", text);
  return counts;
}

}  // namespace muster::slurm
