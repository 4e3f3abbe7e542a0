// Finds a plugin that does not return, by looking at a CallRecord from another process or thread.
#pragma once

#include <muster/loop.hpp>

#include "framework/mca/call_record.hpp"

namespace muster::mca {

/// Time is counted in looks, and only while the process is not stopped. So neither Ctrl-Z nor a debugger makes a plugin
/// seem to hang.
class CallWatch {
 public:
  /// The time between two looks.
  static constexpr Duration step = std::chrono::milliseconds(250);

  CallWatch(CallRecord& record, Duration patience) : record_(record), patience_(patience) {}

  /// Returns false if no further look is needed until CallRecord::signal comes.
  bool look();
  /// Names the plugin, once one call has lasted a few steps.
  const std::optional<Error>& stall() const { return stall_; }
  Duration length_of_call() const { return looks_ * step; }
  /// Whether the stalled call has lasted for `patience`.
  bool is_overdue() const { return stall_ && length_of_call() >= patience_; }

 private:
  CallRecord& record_;
  Duration patience_;
  std::uint32_t last_call_ = 0;
  std::int64_t looks_ = 0;
  std::optional<Error> stall_;
};

/// The error `why`, with the cause and the remedy of a plugin's `stall` that has led to it.
Error held_up_by(const Error& stall, const Error& why);
/// A keeper that cannot call the head names a plugin on its standard error. This recovers that error from what the
/// launch agent has printed, if the text ends with it.
std::optional<Error> plugin_error_in(const std::string& words);

}  // namespace muster::mca
