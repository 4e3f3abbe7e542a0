// Messages for the user. From any host they reach the client's standard error.
#pragma once

#include <muster/interface.hpp>
#include <muster/text.hpp>

namespace muster {

/// A line shows when FRAMEWORK_base_verbose is at least its level.
namespace verbosity {
inline constexpr int warning = 0;
inline constexpr int choice = 10;
inline constexpr int detail = 40;
inline constexpr int trace = 60;
}  // namespace verbosity

class Log : public Interface {
 public:
  virtual bool shows(int level) const = 0;
  virtual void write(int level, std::string_view line) = 0;

  /// `log.at(verbosity::choice, "link by ", name)`: builds the line only if it shows.
  template <class... Parts>
  void at(int level, const Parts&... parts) {
    if (shows(level)) write(level, concat(parts...));
  }

  template <class... Parts>
  void warn(const Parts&... parts) {
    at(verbosity::warning, parts...);
  }
};

}  // namespace muster
