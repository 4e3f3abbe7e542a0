// Whether the shell has put this process into the background of the terminal on standard input.
#pragma once

#include <unistd.h>

#include <muster/loop.hpp>

namespace muster::cli {

/// How often to look again, since a shell sends no signal when it brings a running job to the foreground.
inline constexpr Duration foreground_check = std::chrono::milliseconds(200);

inline bool in_background() {
  const pid_t foreground = ::tcgetpgrp(STDIN_FILENO);
  return foreground > 0 && foreground != ::getpgrp();
}

}  // namespace muster::cli
