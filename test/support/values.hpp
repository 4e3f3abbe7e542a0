// The parameters of a test, as after --mca.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "framework/mca/settings.hpp"

namespace muster::test {

using Values = std::vector<std::pair<std::string, std::string>>;

inline mca::Settings settings_of(const Values& values) {
  mca::Settings settings;
  for (const auto& [name, value] : values) settings.add({name, value});
  return settings;
}

}  // namespace muster::test
