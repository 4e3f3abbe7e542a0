// The one guard around orders and around calls into components: whatever they throw becomes an Error, and a plugin
// that crashes or hangs inside is named.
#pragma once

#include <cstdint>
#include <muster/error.hpp>
#include <optional>
#include <string_view>

namespace muster::mca {

/// Whose code runs: a component's, or Muster's own if `framework` is empty. The name is empty if it is not known.
struct Culprit {
  std::string_view framework;
  std::string_view name;
};

inline constexpr std::string_view remedy_for_plugin = "mend that component, or leave it out; `muster info` lists all";

struct CallRecord;

/// While it lives, the process's CallRecord says that the culprit's code runs. It does nothing in a thread that has
/// opened no plugin, or in a forked child.
class Call {
 public:
  explicit Call(Culprit culprit);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

 private:
  CallRecord* record_;
  std::uint8_t outer_ = 0;
  bool is_outermost_ = false;
};

/// Thrown in place of an exception that a plugin's callback has let out into the loop. Construct it while that
/// exception is being handled.
struct Escape : Error {
  explicit Escape(Culprit culprit);
};

/// What the exception that is being handled says.
std::string current_exception_text();
/// The exception that is being handled, as an Error. An Error keeps its words, and any other exception is worded as the
/// culprit's failure.
Error current_error(Culprit culprit);

/// Runs the action, and returns what it has thrown, if anything.
template <class Action>
[[nodiscard]] std::optional<Error> guard(Culprit culprit, Action&& action) {
  const Call call(culprit);
  try {
    action();
    return std::nullopt;
  } catch (...) {
    return current_error(culprit);
  }
}

/// Returns the action's value, and throws nothing but an Error.
template <class Action>
decltype(auto) guarded(Culprit culprit, Action&& action) {
  const Call call(culprit);
  try {
    return action();
  } catch (...) {
    throw current_error(culprit);
  }
}

}  // namespace muster::mca
