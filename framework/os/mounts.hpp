// Tells where a path lies without asking the file system that has it, which may not answer.
#pragma once

#include <string>

namespace muster {

/// Whether an absolute path, with its symbolic links, passes only through this host's own disks and memory. The root
/// file system counts as that, whatever it is. The table of mounts is read once, so this is for a process's start.
bool is_local_path(const std::string& path);

}  // namespace muster
