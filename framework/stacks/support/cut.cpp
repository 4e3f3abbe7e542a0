#include "framework/stacks/support/cut.hpp"

#include <span>

#include "framework/stacks/libraries.hpp"

namespace muster::stacks {

namespace {

using Span = std::span<const Frame>;

bool is_in_c_library(const Frame& frame) { return is_c_library(frame.module); }

Span without_start_up(Span frames) {
  const auto start = std::ranges::find_if(frames, [](const Frame& frame) {
    return starts_with_any(frame.function, {"__libc_start_", "start_thread"});
  });
  frames = {frames.begin(), start};
  while (frames.size() > 1 && is_in_c_library(frames.back())) frames = frames.first(frames.size() - 1);
  return frames;
}

/// The outermost frame in a communication library. A shared one that lies beyond the program's innermost frame has
/// called the program back, as for a reduction of the user's, and does not count.
const Frame* communication_call(Span frames, std::string_view program) {
  const Frame* call = nullptr;
  bool is_beyond_program = false;
  for (const Frame& frame : frames) {
    const bool is_programs = frame.module == program;
    is_beyond_program = is_beyond_program || is_programs;
    if (is_beyond_program && !is_programs) continue;
    if (is_communication_call(frame.function) || is_communication_library(frame.module)) call = &frame;
  }
  return call;
}

}  // namespace

Cut cut(const Frames& frames, std::string_view program) {
  const Span own = without_start_up(frames);
  const Frame* call = communication_call(own, program);
  const bool communicates = call != nullptr;
  if (const auto caller = std::ranges::find_if_not(own, is_in_c_library); !communicates && caller != own.begin())
    call = &*(caller - 1);
  if (call == nullptr) return {{own.begin(), own.end()}};
  Frames kept(call, std::to_address(own.end()));
  // Ranks that are at different places inside the call are alike.
  kept.front().file.clear();
  kept.front().line = 0;
  return {std::move(kept), communicates};
}

bool idles_in_openmp(const Frames& frames) {
  const auto innermost = std::ranges::find_if_not(frames, is_in_c_library);
  return innermost != frames.end() && is_openmp_runtime(innermost->module);
}

}  // namespace muster::stacks
