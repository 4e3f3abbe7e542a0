// The words of --map-by, --rank-by and --bind-to, and the defaults that each takes from the others.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "runtime/head/placement/request.hpp"

namespace muster::placement {

struct Policy {
  protocol::ProgramRequest program;
  /// The rankfile or sequence to read.
  std::string file;
};

/// The names of the rmaps components. Asked for only when --map-by has a word that Muster does not know.
using ComponentNames = std::function<std::vector<std::string>()>;

/// Reads no file. Throws a usage error.
Policy parse_policy(const Options& options, const ComponentNames& components);

}  // namespace muster::placement
