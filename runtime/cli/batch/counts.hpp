// How far a batch has come, for people.
#pragma once

#include <muster/id_set.hpp>
#include <muster/loop.hpp>
#include <string>

#include "runtime/protocol/client.hpp"

namespace muster::cli {

struct BatchCounts {
  std::size_t total = 0;
  /// The jobs that had succeeded in an earlier run.
  std::size_t done_before = 0;
  std::size_t succeeded = 0;
  std::size_t failed = 0;
  IdSet failed_lines;
  /// The jobs that come after one that has failed.
  std::size_t skipped = 0;

  protocol::client::BatchProgress progress() const { return {total, done_before + succeeded, failed, skipped}; }
  std::string progress_bar(Duration elapsed) const;
  std::string summary(Duration elapsed) const;
  /// Nothing if no job has failed.
  std::optional<Error> failure() const;
};

}  // namespace muster::cli
