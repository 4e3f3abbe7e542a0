// Copies the registers and the top of the stack of another process's threads, to be unwound later.
//
// Under Yama's level 1 only an ancestor may trace a process, so this runs in the daemon itself and not in a helper.
// Any call here may block on the other process's locks. So each rank gets a thread, whose end also releases a tracee
// that never came to a stop.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <muster/bytes.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace muster::stacks {

#if defined(__x86_64__)
inline constexpr int stack_pointer_register = 7;
#else
inline constexpr int stack_pointer_register = 31;
#endif

struct ThreadSnapshot {
  pid_t id = 0;
  std::string name;
  /// As in proc::Stat, from before the snapshot; but D for any thread that is stuck.
  char state = 'X';
  /// Where in the kernel, if it is stuck.
  std::string wait_channel;
  /// 0 if only the members above are known.
  std::uint64_t program_counter = 0;
  std::uint64_t stack_pointer = 0;
  /// By their DWARF numbers. Empty for a thread that was not stopped.
  std::vector<std::uint64_t> registers;
  /// From `stack_start` up.
  std::uint64_t stack_start = 0;
  Bytes stack;
};

struct ProcessSnapshot {
  pid_t pid = 0;
  std::vector<ThreadSnapshot> threads;
  /// Why some thread could not be read.
  std::string obstacle;
  /// The executable's file name.
  std::string program;
  /// The id under which /proc shows its memory.
  pid_t living_thread = 0;
};

struct SystemCall {
  long number = 0;
  std::vector<std::uint64_t> arguments;
  std::uint64_t stack_pointer = 0;
  std::uint64_t program_counter = 0;
};

/// The system call that a thread sleeps in, if any.
std::optional<SystemCall> system_call_of(pid_t process, pid_t thread);

/// Only what is known without touching the thread. This alone may be called from the loop.
ThreadSnapshot glance_at(pid_t process, pid_t thread);
/// As glance_at(), but a thread that waits only for a moment, as for a page, is not called stuck.
ThreadSnapshot look_at(pid_t process, pid_t thread);

/// Stops one thread at a time, for some microseconds.
ProcessSnapshot take_snapshot(pid_t process, std::span<const pid_t> threads);

}  // namespace muster::stacks
