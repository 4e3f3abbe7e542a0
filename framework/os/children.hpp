// The real child processes: starts them, reaps them, and ends what they leave behind.
//
// A start lasts from spawn() until the child has executed its program or ended: see child_start.hpp.
//
//   awaited     The usual start. spawn() waits until it is over, and throws if it has failed.
//   overlapped  The command has a StartHold. spawn() returns at once, and the loop checks each millisecond. A daemon
//               starts all but a program's first rank so, where its odls allows it: see RankSet::may_overlap().
//   late        The child of a start of either kind was found asleep in the kernel when its wait ran out, as on a dead
//               file server. Nobody waits for it again, and the loop checks each 10 ms.
//
// 1. The loop waits for a sleeping child once, for 10 ms, or for 1 ms while another start is late. An overlapped start
//    is waited for only when it is 10 ms old, or when somebody asks for that.
// 2. A Process whose start spawn() has not seen end has the extension PendingStart, until the outcome is reported. That
//    happens once, and before the exit.
// 3. A hold is dropped when its start is over or late, and at the latest before the next awaited start, so that child
//    does not inherit what is held.
// 4. A start is kept until it is over, also if its Process is dropped, since the child still uses its plan.
// 5. An overlapped start first tries the file that the last awaited rank has found, if their searches are equal. So a
//    job's ranks do not each go through PATH, whose folders may be on a file server.
#pragma once

#include <list>
#include <muster/process.hpp>
#include <optional>
#include <unordered_map>

#include "framework/os/child_start.hpp"
#include "framework/os/event_loop.hpp"
#include "framework/os/program_search.hpp"

namespace muster {

/// An extension that a Process has while its start is overlapped or late, so its program may not run yet.
/// Whoever ignores it sees a failure to start as an exit with that error's status.
class PendingStart : public Interface {
 public:
  static constexpr const char* extension_name = "muster.pending_start.1";

  /// See ChildStart::path_in_use().
  virtual std::string path_in_use() const = 0;
  /// The handler is called once, before the exit handler: from the loop, or from await(). It may drop the process.
  virtual void when_over(std::function<void(const std::optional<Error>& failure)> handler) = 0;
  /// Waits for all overlapped starts as spawn() does for an awaited one, and calls the handler if this start is over.
  virtual void await() = 0;
};

/// An extension of every Process that Children has started.
class ChildFacts : public Interface {
 public:
  static constexpr const char* extension_name = "muster.child_facts.1";

  /// The name that the process had in the kernel, if it has dumped core.
  virtual std::optional<std::string> name_in_core() const = 0;
  /// The process is to stop for a debugger, and has neither done so nor ended.
  virtual bool is_yet_to_stop() const = 0;
};

/// From its first child on, it reaps every child of this process.
class Children final : public Processes {
 public:
  explicit Children(EventLoop& loop) : loop_(loop) {}

  std::unique_ptr<Process> spawn(const Command& command, ExitHandler on_exit) override;
  std::unique_ptr<Process> adopt(pid_t child, ExitHandler on_exit) override;

  /// Waits for the overlapped starts and drops their holds, so that the next process does not inherit what is held. It
  /// calls no handler.
  void await_overlapped();

  /// The path that holds up the late start of a child that is no rank, such as a launch agent; or nothing.
  std::string awaited_by_agent() const;

  /// Takes all the descriptors that the hard limit allows, and returns their number. Children get the old limit.
  std::uint64_t raise_descriptor_limit();

  /// The job's processes whose parents have died, so that they have come to this process as their subreaper.
  std::vector<pid_t> orphans_of(std::uint32_t job) const;
  /// Kills the orphans of a job and their descendants, except in the process groups `spared`. Calls back from the loop
  /// once they are gone.
  [[nodiscard]] Handle end_strays(std::uint32_t job, IdSet spared, Callback on_done);

 private:
  class Child;
  class Sweep;
  struct Overlapped {
    std::shared_ptr<ChildStart> start;
    Duration since;
  };
  /// Of the last rank whose start was awaited.
  struct LastSearch {
    ProgramSearch search;
    pid_t child = 0;
    /// Empty until its program runs.
    std::string file;
  };

  void start_reaping();
  void reap();
  void note_file_of(const ChildStart& start);
  void await(const std::shared_ptr<ChildStart>& start);
  void check_overlapped_starts();
  void check_late_starts();
  void report_start(pid_t process);

  EventLoop& loop_;
  std::optional<StateToReset> to_reset_;
  std::optional<LastSearch> last_search_;
  Handle reaping_;
  std::unordered_map<pid_t, Child*> running_;
  std::list<Sweep*> sweeps_;
  /// Late starts stay here until they are over, also if their Process is dropped.
  std::list<std::shared_ptr<ChildStart>> late_;
  Handle late_check_;
  /// The oldest first.
  std::list<Overlapped> overlapped_;
  Handle overlapped_check_;
};

}  // namespace muster
