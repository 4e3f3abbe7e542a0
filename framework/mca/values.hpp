// Parameter values from text. Each parser throws a usage error that quotes the text and says what it expects.
#pragma once

#include <cstdint>
#include <muster/environment.hpp>
#include <muster/parameter.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace muster::mca {

/// Decimal, or hexadecimal after 0x.
std::int64_t parse_integer(std::string_view text);
/// "4096", "64k", "1.5GiB": every unit is a power of 1024.
std::int64_t parse_size(std::string_view text);
/// "30", "1.5s", "250ms", "2m": a bare number is seconds.
Duration parse_duration(std::string_view text);
bool parse_boolean(std::string_view text);
/// Items between commas.
std::vector<std::string> parse_list(std::string_view text);
/// Replaces a leading ~/ by the home folder.
std::string expand_home(std::string_view path, const Environment& environment);

/// An integer, a size or a duration in microseconds, within the parameter's range.
std::int64_t parse_in_range(const Parameter& parameter, std::string_view text);
/// One of an enumeration's values, as the declaration spells it.
std::string parse_choice(const Parameter& parameter, std::string_view text);
/// Parses the text as the parameter's type and runs its own check, for the errors alone.
void validate(const Parameter& parameter, std::string_view text);

/// The value of a framework's own parameter: "a,b" or "^a,b".
struct Selection {
  bool excludes = true;
  std::vector<std::string> names;

  static Selection parse(std::string_view text);
  bool includes(std::string_view name) const;
};

const char* type_name(Parameter::Type type);
/// "1 to 64", "at least 100ms"; empty if the parameter is no number or takes any number.
std::string describe_range(const Parameter& parameter);

}  // namespace muster::mca
