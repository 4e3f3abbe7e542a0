// Starts a child, with nothing of the parent's but what the command names. children.hpp says who waits for a start.
//
// As with vfork, the child uses its parent's memory until it executes its program. Unlike vfork, the parent runs on and
// may stop waiting, since the directory or the program may be on a file server that does not answer. So:
//
// 1. The parent makes all that the child needs beforehand, in a Plan. The child writes only to that plan and its stack,
//    allocates nothing, and makes only raw system calls, which leave the shared errno alone.
// 2. The child itself touches the paths that a user has named: it enters the directory, searches PATH and calls exec.
// 3. A start is over when the child has let go of the parent's memory, by exec or by exit. Only then does the plan say
//    whether the start has failed, and only then may it be freed. A start that is dropped earlier leaks its plan.
// 4. A child with the actions of a ChildSetup runs arbitrary code, so it is a true fork, and shares only its plan. Its
//    start is over when a pipe closes that it holds until exec.
#pragma once

#include <sys/resource.h>

#include <memory>
#include <muster/descriptor.hpp>
#include <muster/error.hpp>
#include <muster/process.hpp>
#include <optional>
#include <vector>

namespace muster {

/// What a child must not inherit from this process: it gets these signals back at their defaults, and this limit.
struct StateToReset {
  std::vector<int> ignored_signals;
  rlimit descriptor_limit{};

  static StateToReset of_this_process();
};

/// The error for a working directory that a child cannot enter.
Error directory_error(const std::string& path, int number);

/// A child on its way to its program. The caller reaps it.
class ChildStart {
 public:
  /// The child runs the first of `candidates` that it can. Throws if there can be no further process.
  ChildStart(const Command& command, std::vector<std::string> candidates, const StateToReset& to_reset);
  ChildStart(const ChildStart&) = delete;
  ChildStart& operator=(const ChildStart&) = delete;
  ~ChildStart();

  pid_t pid() const { return pid_; }
  /// Without its environment, unless the child is a true fork.
  const Command& command() const;
  /// If so, the caller is the child's tracer, and sees it stop with SIGTRAP when its program is loaded.
  bool stops_for_debugger() const;
  /// Whether the program runs, or the child has ended.
  bool is_over() const;
  /// Waits until the start is over, or until the child is found asleep in the kernel, which is checked once in each
  /// `patience`. A true fork is waited for only one `patience`.
  void await(Duration patience) const;
  /// Once the start is over: why the program does not run. The child then exits with this error's status.
  std::optional<Error> failure() const;
  /// The directory or program that the child is trying, or nothing. After a success, the program that runs.
  std::string path_in_use() const;

  struct Plan;

 private:
  void start_shared();
  void start_forked();
  bool await_exec_pipe(Duration patience) const;
  Error failure_of_action() const;

  std::unique_ptr<Plan, void (*)(Plan*)> plan_;
  /// Only for a true fork: the read end of a pipe that closes at exec or exit. It carries an action's error.
  Descriptor exec_pipe_;
  pid_t pid_ = 0;
};

}  // namespace muster
