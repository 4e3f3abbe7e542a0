// The one guard around orders and around calls into components: whatever they throw becomes an Error.
#pragma once

#include <muster/error.hpp>
#include <optional>
#include <string_view>

namespace muster::mca {

/// Whose code runs: a component's, or with no framework Muster's own. The name may be unknown.
struct Culprit {
  std::string_view framework;
  std::string_view name;
};

/// The exception that is being handled. An Error keeps its words, and any other is laid at the culprit's door.
Error current_error(Culprit culprit);

/// Runs the action, and returns what it has thrown, if anything.
template <class Action>
[[nodiscard]] std::optional<Error> guard(Culprit culprit, Action&& action) {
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
  try {
    return action();
  } catch (...) {
    throw current_error(culprit);
  }
}

}  // namespace muster::mca
