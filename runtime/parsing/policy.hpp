// The words of --map-by, --rank-by and --bind-to, and the defaults that each takes from the others.
#pragma once

#include <string>

#include "framework/mca/registry.hpp"
#include "runtime/parsing/placement_options.hpp"
#include "runtime/protocol/jobs.hpp"
#include "runtime/protocol/placement_request.hpp"

namespace muster::parsing {

struct Policy {
  protocol::ProgramRequest program;
  /// The rankfile or sequence to read.
  std::string file;

  /// Whether a list that the user wrote gives each rank its host.
  bool reads_lines() const { return program.has_lines() && !program.takes_turns(); }
};

/// Reads no file, and turns to the rmaps components only for a word that Muster does not know. Throws a usage error.
/// `is_pair` says that the job has one or two ranks.
Policy parse_policy(const PlacementOptions& typed, mca::Registry& registry, const Dialect& dialect = dialects.front(),
                    bool is_pair = false);

/// The first part of a --map-by, in lower case, and written out if it abbreviates one of Muster's own mappings.
std::string full_map_word(std::string_view map_by);

/// Turns a program's request back into words, with the defaults filled in. It leaves out files, lists of CPUs and a
/// mapper's own qualifiers.
protocol::Policies spell_policy(const protocol::ProgramRequest& program);

}  // namespace muster::parsing
