// The ranks' output, from a daemon to whoever writes it out, and the credit that flows back.
#pragma once

#include <cstdint>

#include "runtime/protocol/job_spec.hpp"

namespace muster::protocol {

using DaemonId = std::uint32_t;

inline bool is_line_end(char byte) { return byte == '\n' || byte == '\r'; }

/// The message's payload holds the bytes, which may be none. They end with a whole line, unless the rank has exited,
/// the line has reached 1 MiB, or unfinished lines are shown.
struct Output {
  JobId job = 0;
  DaemonId daemon = 0;
  Rank rank = 0;
  Stream stream = Stream::out;
  /// Counts the daemon's blocks for this job, from 0.
  std::uint64_t block = 0;
  /// Answer with a Credit once these bytes have been written.
  bool wants_credit = false;
  /// Whether the bytes end with a line's end. It is in the header, so that the head can pass the bytes on without
  /// reading them.
  bool ends_line = false;
};

/// The daemon's blocks up to and including this one have been written.
struct Credit {
  JobId job = 0;
  DaemonId daemon = 0;
  std::uint64_t block = 0;
};

}  // namespace muster::protocol
