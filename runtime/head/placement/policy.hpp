// The words of --map-by, --rank-by and --bind-to, and the defaults that each takes from the others.
#pragma once

#include <string>

#include "runtime/head/placement/request.hpp"
#include "runtime/protocol/jobs.hpp"

namespace muster::placement {

struct Policy {
  protocol::ProgramRequest program;
  /// The rankfile or sequence to read.
  std::string file;
};

/// Reads no file, and turns to the rmaps components only for a word that Muster does not know. Throws a usage error.
Policy parse_policy(const Options& options, mca::Registry& registry);

/// The way back, with the defaults filled in. It leaves out files, lists of CPUs and a mapper's own qualifiers.
protocol::Policies spell_policy(const protocol::ProgramRequest& program);

}  // namespace muster::placement
