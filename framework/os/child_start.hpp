// Starts a child, with nothing of the parent's but what the command names.
//
// As with vfork, the child uses its parent's memory until it executes its program. Unlike vfork, the parent may stop
// waiting for that, since the directory or the program may be on a file server that does not answer.
// A child with actions of a ChildSetup is a true fork, and shares only its plan.
#pragma once

#include <sys/resource.h>

#include <memory>
#include <muster/descriptor.hpp>
#include <muster/error.hpp>
#include <muster/process.hpp>
#include <optional>
#include <vector>

namespace muster {

/// The state that this process has changed or inherited, and that a child must not get.
struct StateToReset {
  std::vector<int> ignored_signals;
  rlimit descriptor_limit{};

  static StateToReset of_this_process();
};

/// What to say of a working directory that a child cannot have.
Error directory_error(const std::string& path, int number);

/// A child on its way to its program. The caller reaps it.
class ChildStart {
 public:
  /// Throws if there can be no further process.
  ChildStart(const Command& command, const StateToReset& to_reset);
  ChildStart(const ChildStart&) = delete;
  ChildStart& operator=(const ChildStart&) = delete;
  ~ChildStart();

  pid_t pid() const { return pid_; }
  const Command& command() const;
  /// The caller is then its tracer, and sees it stop with SIGTRAP when its program is loaded.
  bool stops_for_debugger() const;
  /// Whether the program runs, or the child has ended.
  bool is_over() const;
  /// Waits until that is so, or until the child is found asleep in the kernel, which is checked once in each
  /// `patience`.
  void await(Duration patience) const;
  /// Once it is over: why the program does not run. The child then exits with this error's status.
  std::optional<Error> failure() const;
  /// Until then: the path that the child is at, or nothing.
  std::string path_in_use() const;

  struct Plan;

 private:
  void start_shared();
  void start_forked();
  bool await_exec_pipe(Duration patience) const;
  Error failure_of_action() const;

  std::unique_ptr<Plan, void (*)(Plan*)> plan_;
  /// Of a true fork: it closes when the child lets go of the plan.
  Descriptor exec_pipe_;
  pid_t pid_ = 0;
};

}  // namespace muster
