// Hydra's patterns for the names of output files and the starts of lines.
#pragma once

#include <muster/job.hpp>
#include <muster/loop.hpp>

namespace muster::cli {

struct PatternFacts {
  /// %r and %j.
  Rank rank = 0;
  JobId job = 0;
  /// %g: 0 for the job that was started, and counting on for those that it spawns.
  std::size_t group = 0;
  /// %h, and as %p its place among the job's hosts.
  std::string host;
  std::uint32_t host_index = 0;
  /// %t, which a file's name cannot have.
  std::optional<Duration> elapsed;
};

/// Throws a usage error for a % that stands for nothing.
std::string expand_pattern(std::string_view pattern, const PatternFacts& facts);
/// The pattern that gives just this text.
std::string as_pattern(std::string_view text);

}  // namespace muster::cli
