// What /proc tells of other processes. A process may end at any moment, so nothing here throws.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <muster/process.hpp>
#include <optional>
#include <string>
#include <vector>

namespace muster::proc {

/// A file of a process, or with a `thread` of that thread alone. Empty if it has gone.
std::string file_of(pid_t process, std::string_view name, pid_t thread = 0);
/// The number after a name that starts a line, as in "VmHWM:   12 kB" or "oom_kill 2".
std::optional<std::uint64_t> field_in(std::string_view text, std::string_view name);
/// The same for the text of a file, which may also be a cgroup's.
std::optional<std::uint64_t> field_in_file(const std::string& path, std::string_view name);
/// The text of a kernel's file that holds one value, without its newline. Empty if there is no such file.
std::string value_in_file(const std::string& path);
/// The words that are process or thread ids.
std::vector<pid_t> ids_among(const std::vector<std::string>& words);

struct Stat {
  std::string name;
  /// As `ps` shows it: R, S, D, T, t or Z; and X for one that has gone.
  char state = 'X';
  pid_t parent = 0;
  Duration cpu_time{};
  /// Of the children that it has waited for.
  Duration childrens_cpu_time{};
};

// These take no lock that a process holds while it waits for memory or a file, unless it is in the midst of an exec.
Stat stat_of(pid_t process, pid_t thread = 0);
/// The main thread first.
std::vector<pid_t> threads_of(pid_t process);
/// The main thread, unless it has ended before the others. /proc then shows the memory only under another thread's id.
pid_t living_thread_of(pid_t process);
std::vector<pid_t> children_of(pid_t process);
/// The process itself, and then its descendants.
std::vector<pid_t> tree_of(pid_t process);
/// So far: the CPU time of that tree, and the highest peak of any process in it.
Usage usage_of_tree(pid_t process);
std::uint64_t peak_bytes_of(pid_t process);
/// The offsets of its descriptors, added up. Those of pipes, sockets and terminals stay 0.
std::uint64_t file_offsets_of(pid_t process);
std::string executable_of(pid_t process);

}  // namespace muster::proc
