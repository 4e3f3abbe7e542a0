// What the end of a launch agent means.
#pragma once

#include <muster/plm.hpp>

namespace muster::launch {

struct Diagnosis {
  LaunchStep step;
  Error why;
  /// The server may only be late or busy.
  bool worth_retrying = false;
};

/// What the agent has said, or else how it ended.
std::string last_words(const std::string& agent, const Exit& exit, const std::string& said);

/// For the statuses that come from the far side, and so mean the same under every agent.
std::optional<Diagnosis> diagnose_daemon(const std::string& program, const Exit& exit, const std::string& detail);

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases);

}  // namespace muster::launch
