// The host's memory, what processes hold of it, and the kernel's out-of-memory killer.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <muster/interface.hpp>
#include <optional>
#include <span>
#include <string>

namespace muster {

/// The host's memory, or less where this process's cgroups allow less.
std::uint64_t usable_memory();

/// The resident memory that no file backs, which the kernel therefore cannot reclaim. This counts a page that the
/// processes share for each of them. It is quick, and never waits.
std::uint64_t resident_memory(std::span<const pid_t> processes);
/// The same, but a shared page is divided among all who have it. It is slow, and may block.
std::uint64_t proportional_memory(std::span<const pid_t> processes);

/// Makes children the killer's first choice, before this process.
class OomExposure {
 public:
  /// Raises this process's score while any such handle lives. The children that are started meanwhile inherit it.
  [[nodiscard]] Handle of_new_children();
  /// For a child that had yet to call exec when the last handle was dropped. It still shared this process's memory, so
  /// the kernel lowered both scores.
  void expose(pid_t child) const;

 private:
  class RaisedScore;
  std::weak_ptr<RaisedScore> raised_;
};

/// The kernel's count of the processes that its killer has ended.
class OomCounter {
 public:
  /// Takes the counter of this process's cgroup, or else the host's.
  OomCounter();

  std::optional<std::uint64_t> read() const;
  bool is_host_wide() const { return file_ == host_wide; }

 private:
  static constexpr const char* host_wide = "/proc/vmstat";

  std::string file_;
};

}  // namespace muster
