// The name of a process set, from --pset or from a spawn.
#pragma once

#include <muster/error.hpp>

#include "framework/toolbox/words.hpp"

namespace muster {

/// Returns the name, or throws a usage error. Ranks get the names of all sets in one list, with commas between them.
inline std::string checked_process_set(std::string name) {
  if (!name.empty() && name.find(',') == std::string::npos) return name;
  throw usage_error(in_quotes(name) + " cannot name a process set", "give one name, without a comma");
}

}  // namespace muster
