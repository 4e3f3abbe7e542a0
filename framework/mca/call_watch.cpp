#include "framework/mca/call_watch.hpp"

#include "framework/toolbox/system_files.hpp"

namespace muster::mca {

namespace {

constexpr int looks_until_stall = 2;

bool is_stopped(pid_t process) {
  const std::string about = contents_of(concat("/proc/", process, "/status")).value_or("");
  return about.find("\nState:\tT") != std::string::npos || about.find("\nState:\tt") != std::string::npos;
}

}  // namespace

bool CallWatch::look() {
  const std::uint32_t call = record_.calls;
  const bool is_same = std::exchange(last_call_, call) == call;
  const bool is_inside = call % 2 == 1;
  // A process that has crashed may take long to write its core.
  const bool is_dying = record_.crash_state != CallRecord::CrashState::alive;
  looks_ = is_same && is_inside && !is_dying && !is_stopped(record_.process) ? looks_ + 1 : 0;
  if (looks_ < looks_until_stall) {
    stall_.reset();
  } else if (const auto [framework, name] = record_.running(); !stall_ && !framework.empty()) {
    stall_ = Error(concat("the ", framework, " component ", name, " did not return"),
                   concat("no component may block, and runtime_host_timeout limits a call; ", remedy_for_plugin));
  }
  if (!is_same || is_inside) return true;
  record_.is_watched = false;
  // A call that began just before is_watched was cleared has sent no signal.
  return record_.calls != call;
}

Error held_up_by(const Error& stall, const Error& why) {
  return why.reworded(concat(why.cause(), "; ", stall.what()), stall.remedy());
}

std::optional<Error> plugin_error_in(const std::string& words) {
  const std::string ending = concat("; ", remedy_for_plugin);
  if (!words.ends_with(ending)) return std::nullopt;
  return Error(words.substr(0, words.size() - ending.size()), std::string(remedy_for_plugin));
}

}  // namespace muster::mca
