// What the sanitizers need of a child that shares its parent's memory, and so their thread-local state too.
#pragma once

#include <sched.h>

#ifdef __has_feature
#define MUSTER_HAS_FEATURE(name) __has_feature(name)
#else
#define MUSTER_HAS_FEATURE(name) 0
#endif

namespace muster::sanitizers {

#if defined(__SANITIZE_THREAD__) || MUSTER_HAS_FEATURE(thread_sanitizer)
/// ThreadSanitizer uses its state in every function, so parent and child must take turns.
inline constexpr int clone_flags = CLONE_VFORK;
#else
inline constexpr int clone_flags = 0;
#endif

#if defined(__SANITIZE_ADDRESS__) || MUSTER_HAS_FEATURE(address_sanitizer)
extern "C" int __asan_option_detect_stack_use_after_return;

/// AddressSanitizer takes stack frames from a pool of the thread's, with no lock, so parent and child could get the
/// same frame. While any RealFrames lives, new frames lie on the real stack.
class RealFrames {
 public:
  RealFrames() {
    if (count_++ > 0) return;
    saved_ = __asan_option_detect_stack_use_after_return;
    __asan_option_detect_stack_use_after_return = 0;
  }
  RealFrames(const RealFrames&) = delete;
  RealFrames& operator=(const RealFrames&) = delete;
  ~RealFrames() {
    if (--count_ == 0) __asan_option_detect_stack_use_after_return = saved_;
  }

 private:
  static inline int count_ = 0;
  static inline int saved_ = 0;
};
#else
struct RealFrames {};
#endif

}  // namespace muster::sanitizers
