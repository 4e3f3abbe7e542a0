// Where a rank is. Equal stacks have equal bytes, so nothing here names a process or an address.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace muster::stacks {

struct Frame {
  /// Without its parameters. One that has no symbol is given by its offset in the module, as "libx.so+0x1f0".
  std::string function;
  /// Empty and 0 without debug information.
  std::string file;
  std::uint32_t line = 0;
  /// The name of the program or library, without its folder. Empty for a Python frame.
  std::string module;

  bool operator==(const Frame&) const = default;
};

/// The innermost first.
using Frames = std::vector<Frame>;

enum class Activity : std::uint8_t {
  communicating,  ///< inside a communication library, where it may spin or sleep
  asleep,
  running,
  stopped,  ///< by a signal or a debugger
  stuck,    ///< in the kernel, where no signal reaches it
  starting,
  exited,
};

/// Threads of one process that have the same name and frames.
struct Threads {
  std::string name;
  std::uint32_t count = 1;
  Frames frames;
};

struct Stack {
  Activity activity = Activity::exited;
  /// The kernel's function that it is stuck in, or the path that keeps it from starting.
  std::string waits_for;
  /// The frames of the thread that says most about the rank. Those inside a communication library or the C library are
  /// trimmed to the program's call.
  Frames frames;
  /// Only in a full sample, and not trimmed.
  std::vector<Threads> threads;
  /// Why frames are missing.
  std::string note;
};

struct Sample {
  /// The process that does the rank's work.
  pid_t pid = 0;
  Stack stack;
};

}  // namespace muster::stacks
