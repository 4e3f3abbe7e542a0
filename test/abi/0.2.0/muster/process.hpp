// Child processes. Start them here, so that they are reaped, and ended when Muster ends.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <muster/environment.hpp>
#include <muster/id_set.hpp>
#include <muster/job.hpp>
#include <muster/loop.hpp>
#include <string>
#include <vector>

namespace muster {

/// How to start a process.
struct Command {
  /// What happens to the descendants that the process leaves behind.
  enum class Strays : std::uint8_t {
    end_with_daemon,
    end_with_job,
    spared,  ///< a launch agent's, such as an ssh control master
  };

  struct Redirect {
    int source;  ///< a descriptor of the caller's, which the caller still owns afterwards
    int target;  ///< its number in the child
  };

  /// A first word with no slash is looked up in the PATH of `environment`.
  std::vector<std::string> arguments;
  Environment environment;
  /// Empty for the caller's own.
  std::string directory;
  /// The child gets no other descriptor. Those of 0, 1 and 2 that are not named are /dev/null.
  std::vector<Redirect> descriptors;
  /// The operating system's numbers of the CPUs to bind to; empty for no binding.
  IdSet cpus;
  Strays strays = Strays::end_with_daemon;
  /// For a rank, its job; 0 for any other process. A rank's program is also looked for in `directory`.
  JobId job = 0;
  /// What a later Muster adds to a command, as extensions. It must reach spawn(), so change the rank's command that you
  /// are given instead of building a new one.
  std::shared_ptr<const Interface> additions;
};

struct Usage {
  Duration cpu_time{};
  /// Of resident memory.
  std::uint64_t peak_bytes = 0;
};

struct Exit {
  int code = 0;
  /// The signal that ended the process, or 0.
  int signal = 0;
  Usage usage;
};

using ExitHandler = std::function<void(const Exit&)>;

/// A child, leader of a session of its own. Dropping it while it runs kills its process group, and then its
/// exit handler is not called. It may be dropped from inside that handler.
class Process : public Interface {
 public:
  virtual pid_t pid() const = 0;
  /// Signals the process group. Does nothing once the process has ended.
  virtual void signal(int number) = 0;
  /// What the process has used so far, or in total once it has ended.
  virtual Usage usage() const = 0;
};

/// Exit handlers are called once, from the loop.
class Processes : public Interface {
 public:
  /// Starts the child with default signal handling and the limits that Muster inherited; it dies with its
  /// parent. Throws with status 127 or 126 if the program is not there or cannot be executed.
  virtual std::unique_ptr<Process> spawn(const Command& command, ExitHandler on_exit) = 0;
  /// Takes over a child that the caller has forked itself. Call it after the fork and before returning to the loop.
  virtual std::unique_ptr<Process> adopt(pid_t child, ExitHandler on_exit) = 0;
};

}  // namespace muster
