// Work that may block on a path that a user has named, done by a forked child. A thread would not do: one that is stuck
// in the kernel keeps its whole process from ending.
#pragma once

#include <muster/bytes.hpp>
#include <muster/error.hpp>
#include <muster/process.hpp>

namespace muster {

struct BlockingWork {
  /// It sees a copy of this process's memory, and none of its descriptors.
  std::function<Bytes()> run;
  /// The path that the error names if the work is not done within `limit`. A limit of 0 is none.
  std::string path;
  Duration limit{};
  /// Asked in the child, after `run`: whether the processes that it has started are to end with it.
  std::function<bool()> takes_its_group_along;
};

/// `done` is called from the loop with what the work has returned or thrown. Dropping the handle kills the child, with
/// its process group.
[[nodiscard]] Handle offload(Loop& loop, Processes& processes, const BlockingWork& work,
                             std::function<void(Result<Bytes>)> done);

}  // namespace muster
