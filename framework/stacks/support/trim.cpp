#include "framework/stacks/support/trim.hpp"

#include <ranges>
#include <set>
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

bool is_communication(const Frame& frame) {
  return is_communication_call(frame.function) || is_communication_library(frame.module);
}

/// The outermost frame in a communication library, unless that has called back, as for a reduction of the user's. A
/// frame is such a callback if it is the program's, or in a library from which the call has come.
const Frame* communication_call(Span frames, std::string_view program) {
  std::set<std::string_view> callers{program};
  const Frame* call = nullptr;
  for (const Frame& frame : std::views::reverse(frames)) {
    if (is_communication(frame)) {
      if (call == nullptr) call = &frame;
    } else if (call == nullptr && !is_language_runtime(frame.module)) {
      callers.insert(frame.module);
    } else if (call != nullptr && frame.module != call->module && callers.contains(frame.module)) {
      call = nullptr;
    }
  }
  return call;
}

}  // namespace

TrimmedFrames trim_frames(const Frames& frames, std::string_view program) {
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
