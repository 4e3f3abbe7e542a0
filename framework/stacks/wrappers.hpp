// Follows a rank that is a wrapper, such as a script, `time` or a container runner, to the program under it.
#pragma once

#include <sys/types.h>

namespace muster::stacks {

/// The rank itself if it is no wrapper. It may block, as a snapshot may.
pid_t working_process(pid_t rank);

}  // namespace muster::stacks
