// The event loop. All state belongs to its thread, and nothing may block it.
#pragma once

#include <chrono>
#include <muster/interface.hpp>

namespace muster {

using Duration = std::chrono::microseconds;

/// A callback must catch what it can throw, and must not block. A callback that lets an exception out, crashes, or does
/// not return within runtime_host_timeout ends the daemon and its jobs, and its component is named as the cause.
class Loop : public Interface {
 public:
  /// Monotonic time since some fixed moment. Use no other clock: in the simulator this one is virtual.
  virtual Duration now() const = 0;
  /// Calls back once. A delay of zero means as soon as the caller has returned to the loop.
  [[nodiscard]] virtual Handle after(Duration delay, Callback callback) = 0;
  /// Call back whenever the descriptor is ready. Drop the handle before closing the descriptor.
  [[nodiscard]] virtual Handle when_readable(int descriptor, Callback callback) = 0;
  [[nodiscard]] virtual Handle when_writable(int descriptor, Callback callback) = 0;
  /// Runs the callback on the loop's thread. The only member that another thread may call. It cannot be cancelled,
  /// so the callback must check that what it uses is still there.
  virtual void post(Callback callback) = 0;
};

}  // namespace muster
