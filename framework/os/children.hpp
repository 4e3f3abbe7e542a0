// The real child processes: starts them, reaps them, and ends what they leave behind.
#pragma once

#include <list>
#include <muster/process.hpp>
#include <optional>
#include <unordered_map>

#include "framework/os/child_start.hpp"
#include "framework/os/event_loop.hpp"

namespace muster {

/// An extension that a Process has only while its program does not run yet, because a file system keeps it waiting.
/// Whoever ignores it sees a failure to start as an exit with that error's status.
class PendingStart : public Interface {
 public:
  static constexpr const char* extension_name = "muster.pending_start.1";

  virtual std::string path_in_use() const = 0;
  /// Called once, from the loop, before the exit handler. It may drop the process.
  virtual void when_over(std::function<void(const std::optional<Error>& failure)> handler) = 0;
  /// Gives a start that nobody has waited for its usual time, and calls that handler at once if it is over.
  virtual void await() = 0;
};

/// An extension of every Process that Children has started.
class ChildFacts : public Interface {
 public:
  static constexpr const char* extension_name = "muster.child_facts.1";

  /// The name that it had in the kernel, if it has dumped core.
  virtual std::optional<std::string> name_in_core() const = 0;
  /// It is to stop for a debugger, and has neither done so nor ended.
  virtual bool is_yet_to_stop() const = 0;
};

/// From its first child on, it reaps every child of this process.
class Children final : public Processes {
 public:
  explicit Children(EventLoop& loop) : loop_(loop) {}

  std::unique_ptr<Process> spawn(const Command& command, ExitHandler on_exit) override;
  std::unique_ptr<Process> adopt(pid_t child, ExitHandler on_exit) override;

  /// Waits for the starts that have a StartHold, so that the next process does not inherit it. It calls no handler.
  void await_overlapped();

  /// The path for which a child that is no rank, such as a launch agent, has yet to start; or nothing.
  std::string awaited_by_agent() const;

  /// Takes all the descriptors that the hard limit allows, and returns their number. Children get the old limit.
  std::uint64_t raise_descriptor_limit();

  /// Those that have come to this process, as their subreaper.
  std::vector<pid_t> orphans_of(std::uint32_t job) const;
  /// Kills the orphans of a job, and theirs, but for those in the process groups `spared`. Calls back from the loop
  /// once they are gone.
  [[nodiscard]] Handle end_strays(std::uint32_t job, IdSet spared, Callback on_done);

 private:
  class Child;
  class Sweep;
  struct Overlapped {
    std::shared_ptr<ChildStart> start;
    Duration since;
  };

  void start_reaping();
  void reap();
  void await(const std::shared_ptr<ChildStart>& start);
  void check_overlapped_starts();
  void check_late_starts();
  void report_start(pid_t process);

  EventLoop& loop_;
  std::optional<StateToReset> to_reset_;
  Handle reaping_;
  std::unordered_map<pid_t, Child*> running_;
  std::list<Sweep*> sweeps_;
  /// They stay here until they are over, also if their Process is dropped.
  std::list<std::shared_ptr<ChildStart>> late_;
  Handle late_check_;
  /// The starts that have a StartHold, the oldest first.
  std::list<Overlapped> overlapped_;
  Handle overlapped_check_;
};

}  // namespace muster
