#include "framework/toolbox/launch/diagnosis.hpp"

#include <algorithm>

namespace muster::launch {

std::string last_words(const std::string& agent, const Exit& exit, const std::string& said) {
  if (!said.empty()) return said;
  if (exit.signal != 0) return concat(agent, " was killed by signal ", exit.signal);
  return concat(agent, " exited with status ", exit.code);
}

std::optional<Diagnosis> diagnose_daemon(const std::string& program, const Exit& exit, const std::string& detail) {
  if (exit.code == status::not_found || exit.code == status::cannot_execute) {
    return Diagnosis{LaunchStep::daemon, Error(concat("cannot run ", program, " there: ", detail),
                                               "install Muster at the same path on every host")};
  }
  if (exit.code == status::failure) {
    return Diagnosis{LaunchStep::connection, Error(concat("its daemon could not connect back: ", detail),
                                                   "check the firewall, and `muster info --param transport all`")};
  }
  return std::nullopt;
}

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](auto phrase) { return text.find(phrase) != std::string_view::npos; });
}

}  // namespace muster::launch
