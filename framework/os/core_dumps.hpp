// Where this host's kernel puts core dumps.
#pragma once

#include <sys/types.h>

#include <string>

namespace muster {

struct CrashedProcess {
  pid_t pid = 0;
  int signal = 0;
  /// Its name in the kernel, as in /proc/PID/comm.
  std::string name;
  /// Where it was started.
  std::string directory;
};

/// kernel.core_pattern, filled in. A part that is not known, such as the time, is a `*`. For a dump that went to a
/// program, it is `|` and that program's name.
std::string place_of_core(const CrashedProcess& process);

/// Whether a process that dies of this signal dumps core, if its limits allow.
bool dumps_core(int signal);

}  // namespace muster
