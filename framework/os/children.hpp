// The real child processes: starts them, reaps them, and ends what they leave behind.
#pragma once

#include <list>
#include <muster/process.hpp>
#include <optional>
#include <unordered_map>

#include "framework/os/event_loop.hpp"
#include "framework/os/spawn.hpp"

namespace muster {

/// From its first child on, it reaps every child of this process.
class Children final : public Processes {
 public:
  explicit Children(EventLoop& loop) : loop_(loop) {}

  std::unique_ptr<Process> spawn(const Command& command, ExitHandler on_exit) override;
  std::unique_ptr<Process> adopt(pid_t child, ExitHandler on_exit) override;

  /// Takes all the descriptors that the hard limit allows, and returns their number. Children get the old limit.
  std::uint64_t raise_descriptor_limit();

  /// Kills the orphans of a job, and theirs, but for those in the process groups `spared`. Calls back from the loop
  /// once they are gone.
  [[nodiscard]] Handle end_strays(std::uint32_t job, IdSet spared, Callback on_done);

 private:
  class Child;
  class Sweep;

  void start_reaping();
  void reap();

  EventLoop& loop_;
  std::optional<Inheritance> inheritance_;
  Handle reaping_;
  std::unordered_map<pid_t, Child*> running_;
  std::list<Sweep*> sweeps_;
};

}  // namespace muster
