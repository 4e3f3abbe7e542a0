// What muster_support_libdw.so offers. It alone links libdw, and is loaded only in a forked child, since it reads the
// ranks' programs and libraries wherever these lie.
#pragma once

#include <map>
#include <muster/error.hpp>

#include "framework/stacks/snapshot.hpp"
#include "framework/stacks/stack.hpp"

namespace muster::stacks {

struct WaitingThreads {
  /// Each thread is inside a communication library, or idles in OpenMP's.
  bool all_wait = true;
  /// By thread, for those in a call of MPI that blocks: the functions that have led there.
  std::map<pid_t, std::string> blocking_calls;
};

struct LibdwSupport {
  /// A stack for each snapshot, whose first thread is the main one. py-spy is looked for in `search_path`.
  Result<std::vector<Stack>> (*stacks_of)(std::span<const ProcessSnapshot> snapshots, bool full,
                                          const std::string& search_path);
  Result<WaitingThreads> (*waiting_of)(std::span<const ProcessSnapshot> snapshots);
};

/// What is known of a thread without its frames.
inline Stack bare_stack(const ThreadSnapshot& thread) {
  switch (thread.state) {
    case 'R':
      return {Activity::running};
    case 'D':
      return {Activity::stuck, thread.wait_channel};
    case 'T':
    case 't':
      return {Activity::stopped};
    case 'X':
    case 'Z':
      return {Activity::exited};
    default:
      return {Activity::asleep};
  }
}

}  // namespace muster::stacks
