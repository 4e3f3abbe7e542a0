// Trims a thread's frames to what the program's author wrote.
#pragma once

#include "framework/stacks/stack.hpp"

namespace muster::stacks {

struct TrimmedFrames {
  /// From the program's call into a communication library or the C library, if it is in one, to `main`.
  Frames frames;
  bool communicates = false;
};

/// `program` is the executable's module.
TrimmedFrames trim_frames(const Frames& frames, std::string_view program);

/// Whether the thread is in OpenMP's runtime itself, as one that spins for its next work is.
bool idles_in_openmp(const Frames& frames);

}  // namespace muster::stacks
