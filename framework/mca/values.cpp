#include "framework/mca/values.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <muster/error.hpp>
#include <optional>
#include <span>

#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::mca {

namespace {

using ValueType = Parameter::Type;
constexpr std::int64_t largest_number = std::numeric_limits<std::int64_t>::max();

struct Unit {
  /// In lower case, separated by commas.
  const char* spellings;
  const char* symbol;
  std::int64_t factor;
};

constexpr std::array size_units{Unit{",b", "B", 1}, Unit{"k,kb,kib", "KiB", 1LL << 10},
                                Unit{"m,mb,mib", "MiB", 1LL << 20}, Unit{"g,gb,gib", "GiB", 1LL << 30},
                                Unit{"t,tb,tib", "TiB", 1LL << 40}};

constexpr std::array duration_units{Unit{"us", "us", 1},
                                    Unit{"ms", "ms", 1000},
                                    Unit{",s,sec", "s", 1'000'000},
                                    Unit{"m,min", "min", 60'000'000},
                                    Unit{"h", "h", 3'600'000'000},
                                    Unit{"d", "d", 86'400'000'000}};

bool is_among(std::string_view word, std::string_view words) { return std::ranges::count(split(words, ','), word) > 0; }

Error too_large(std::string_view text) {
  return usage_error(concat(in_quotes(text), " is too large"), "give a smaller number");
}

/// A number with an optional fraction, times its unit. Exact, but for rounding up to a whole of the smallest unit.
std::optional<std::int64_t> parse_quantity(std::string_view text, std::span<const Unit> units) {
  const auto number = text.substr(0, text.find_first_not_of("0123456789."));
  const auto unit_name = lower_case(trim(text.substr(number.size())));
  const auto unit = std::ranges::find_if(units, [&](const Unit& one) { return is_among(unit_name, one.spellings); });
  if (unit == units.end() || number.empty() || number == "." || std::ranges::count(number, '.') > 1) return {};

  const auto point = std::min(number.find('.'), number.size());
  std::int64_t fraction = 0;
  for (auto at = number.size() - 1; at > point; --at)
    fraction = (fraction + (number[at] - '0') * unit->factor + 9) / 10;
  const std::int64_t whole = point == 0 ? 0 : parse_integer(number.substr(0, point));
  if (whole > (largest_number - fraction) / unit->factor) throw too_large(text);
  return whole * unit->factor + fraction;
}

std::string show_quantity(std::int64_t amount, std::span<const Unit> units) {
  if (amount == 0) return "0";
  const auto unit =
      std::find_if(units.rbegin(), units.rend(), [&](const Unit& one) { return amount % one.factor == 0; });
  return concat(amount / unit->factor, unit->symbol);
}

std::string show_number(ValueType type, std::int64_t number) {
  if (type == ValueType::size) return show_quantity(number, size_units);
  if (type == ValueType::duration) return show_quantity(number, duration_units);
  return concat(number);
}

bool is_number(ValueType type) {
  return type == ValueType::integer || type == ValueType::size || type == ValueType::duration;
}

std::int64_t parse_any_number(ValueType type, std::string_view text) {
  if (type == ValueType::size) return parse_size(text);
  if (type == ValueType::duration) return parse_duration(text).count();
  return parse_integer(text);
}

}  // namespace

std::int64_t parse_integer(std::string_view text) {
  auto digits = trim(text);
  const bool hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
  const std::size_t skipped = hexadecimal ? 2 : static_cast<std::size_t>(digits.starts_with('+'));
  digits.remove_prefix(skipped);
  std::int64_t number = 0;
  const auto [end, failure] = std::from_chars(digits.begin(), digits.end(), number, hexadecimal ? 16 : 10);
  if (failure == std::errc::result_out_of_range) throw too_large(text);
  if (failure != std::errc() || end != digits.end() || (skipped > 0 && digits.starts_with('-')))
    throw usage_error(concat(in_quotes(text), " is not an integer"), "give a whole number, such as 12");
  return number;
}

std::int64_t parse_size(std::string_view text) {
  if (const auto bytes = parse_quantity(trim(text), size_units)) return *bytes;
  throw usage_error(concat(in_quotes(text), " is not a size"), "give bytes, or a number with KiB, MiB, GiB or TiB");
}

Duration parse_duration(std::string_view text) {
  if (const auto microseconds = parse_quantity(trim(text), duration_units)) return Duration(*microseconds);
  throw usage_error(concat(in_quotes(text), " is not a duration"),
                    "give seconds, or a number with us, ms, s, min, h or d");
}

bool parse_boolean(std::string_view text) {
  const auto word = lower_case(trim(text));
  if (!word.empty() && word.find_first_not_of(decimal_digits) == std::string::npos)
    return word.find_first_not_of('0') != std::string::npos;
  if (is_among(word, "true,t,yes,y,on,enable,enabled")) return true;
  if (is_among(word, "false,f,no,n,off,disable,disabled")) return false;
  throw usage_error(concat(in_quotes(text), " is not a boolean"),
                    did_you_mean(word, {"true", "false"}, "give true or false"));
}

std::vector<std::string> parse_list(std::string_view text) {
  auto items = split(text, ',');
  if (std::ranges::count(items, "") > 0)
    throw usage_error(concat(in_quotes(text), " has an empty item"), "remove the stray comma");
  return items;
}

std::string expand_home(std::string_view path, const Environment& environment) {
  if (path != "~" && !path.starts_with("~/")) return std::string(path);
  return concat(environment.get("HOME").value_or("~"), path.substr(1));
}

std::int64_t parse_in_range(const Parameter& parameter, std::string_view text) {
  const auto number = parse_any_number(parameter.type, text);
  if (number < parameter.minimum || number > parameter.maximum)
    throw usage_error(concat(in_quotes(text), " is out of range"), concat("give ", describe_range(parameter)));
  return number;
}

std::string parse_choice(const Parameter& parameter, std::string_view text) {
  const auto choices = split(parameter.choices, ',');
  for (const auto& choice : choices) {
    if (lower_case(choice) == lower_case(trim(text))) return choice;
  }
  throw usage_error(concat(in_quotes(text), " is not one of ", join(choices, ", ")),
                    did_you_mean(text, choices, "give one of these"));
}

void validate(const Parameter& parameter, std::string_view text) {
  if (is_number(parameter.type)) parse_in_range(parameter, text);
  if (parameter.type == ValueType::boolean) parse_boolean(text);
  if (parameter.type == ValueType::enumeration) parse_choice(parameter, text);
  if (parameter.type == ValueType::list) parse_list(text);
  if (parameter.check != nullptr) parameter.check(text);
}

Selection Selection::parse(std::string_view text) {
  text = trim(text);
  const bool negated = text.starts_with('^');
  const auto list = text.substr(negated ? 1 : 0);
  if (list.find('^') != std::string_view::npos) {
    std::string bare(list);
    std::erase(bare, '^');
    throw usage_error(
        concat(in_quotes(text), " has a misplaced ^, which may only stand before the whole list"),
        concat("write ", in_quotes(bare), " to use only these, or ", in_quotes("^" + bare), " to leave them all out"));
  }
  auto listed = parse_list(list);
  if (negated && listed.empty()) throw usage_error("'^' excludes nothing", "name the components to leave out: ^a,b");
  return {negated || listed.empty(), std::move(listed)};
}

bool Selection::includes(std::string_view name) const { return (std::ranges::count(names, name) > 0) != excludes; }

const char* type_name(Parameter::Type type) {
  constexpr std::array names{"integer", "size", "duration", "boolean", "enumeration", "string", "list", "path"};
  return names.at(static_cast<std::size_t>(type));
}

std::string describe_range(const Parameter& parameter) {
  if (!is_number(parameter.type)) return {};
  const auto least = show_number(parameter.type, parameter.minimum);
  if (parameter.maximum != largest_number) return concat(least, " to ", show_number(parameter.type, parameter.maximum));
  return parameter.minimum == 0 && parameter.type != ValueType::integer ? "" : concat("at least ", least);
}

}  // namespace muster::mca
