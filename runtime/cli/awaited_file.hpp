// Tells which file a process is blocked on. It asks only /proc, so it never waits for that file's server itself.
#pragma once

#include <sys/types.h>

#include <muster/error.hpp>
#include <string>

namespace muster::cli {

/// The path in the system call in which the process's main thread sleeps, whichever code made that call. Empty if the
/// call has none, or if the system does not tell.
std::string awaited_file(pid_t process);

/// The path that one of this process's descriptors leads to at present.
std::string path_behind(int descriptor);
/// The same, but empty for a pipe, a socket or a device.
std::string file_behind(int descriptor);

/// Adds to `why` the file that was being waited for, unless that is empty.
Error while_waiting_for(const std::string& file, const Error& why);

}  // namespace muster::cli
