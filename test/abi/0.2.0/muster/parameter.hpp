// Parameters. One declaration gives the parsing, the checking, `muster info` and the reference page.
#pragma once

#include <cstdint>
#include <limits>
#include <muster/loop.hpp>
#include <string>
#include <vector>

namespace muster {

struct Parameter {
  enum class Type : std::uint8_t { integer, size, duration, boolean, enumeration, string, list, path };

  /// In a component, the part after FRAMEWORK_COMPONENT_.
  const char* name;
  Type type;
  /// As a user would write it: "64KiB", "30s".
  const char* default_value;
  const char* help;
  /// 1-3 for users, 4-6 for tuners, 7-9 for developers.
  int level = 4;
  /// The range of an integer, of a size in bytes, or of a duration in microseconds.
  std::int64_t minimum = 0;
  std::int64_t maximum = std::numeric_limits<std::int64_t>::max();
  /// An enumeration's values, separated by commas.
  const char* choices = "";
  /// Other full names for the same value, separated by commas. A deprecated name works, with a warning.
  const char* synonyms = "";
  const char* deprecated_synonyms = "";
  /// For a value with a syntax of its own: a function that throws a usage error if the value is bad. It gets the whole
  /// value as it was written, also the default. It may run on any host, so it should look at nothing but the value.
  void (*check)(std::string_view value) = nullptr;
};

/// The values in force. They were checked against their declarations.
class Parameters : public Interface {
 public:
  /// An integer, or a size in bytes.
  virtual std::int64_t integer(const Parameter& parameter) const = 0;
  virtual Duration duration(const Parameter& parameter) const = 0;
  virtual bool boolean(const Parameter& parameter) const = 0;
  /// A string, a path or an enumeration's value.
  virtual std::string string(const Parameter& parameter) const = 0;
  virtual std::vector<std::string> list(const Parameter& parameter) const = 0;
  /// Whether any source has set the parameter, so that the default is not in use.
  virtual bool is_set(const Parameter& parameter) const = 0;
};

}  // namespace muster
