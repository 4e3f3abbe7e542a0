// How far a batch has come, for people.
#pragma once

#include <muster/id_set.hpp>
#include <muster/loop.hpp>
#include <string>

namespace muster::cli {

struct Tally {
  std::size_t total = 0;
  /// Those that had succeeded in an earlier run.
  std::size_t done_before = 0;
  std::size_t succeeded = 0;
  std::size_t failed = 0;
  IdSet failed_lines;
  /// They come after one that has failed.
  std::size_t skipped = 0;

  std::string progress_bar(Duration elapsed) const;
  std::string summary(Duration elapsed) const;
};

}  // namespace muster::cli
