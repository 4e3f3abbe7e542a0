// Finds, by the kernel's counters alone, which threads of a job are at work. No thread is stopped for it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <muster/loop.hpp>
#include <string>
#include <vector>

namespace muster::stacks {

/// What one look at a job's processes leaves for the next.
struct Counters {
  struct OfThread {
    Duration cpu_time{};
    std::uint64_t bytes_moved = 0;
  };
  struct OfProcess {
    Duration childrens_cpu_time{};
    std::uint64_t bytes_written = 0;
    /// In whole pages, each of which counts again only after the kernel has flushed it.
    std::uint64_t bytes_to_disks = 0;
    std::uint64_t file_offsets = 0;
  };

  Duration when{};
  std::map<pid_t, OfThread> threads;
  std::map<pid_t, OfProcess> processes;
  /// As in WaitingThreads. Shared, since a look may outlast its job.
  std::shared_ptr<std::map<pid_t, std::string>> blocking_calls = std::make_shared<std::map<pid_t, std::string>>();
};

struct Progress {
  /// The counters alone prove progress: children have come and gone, a file has been written, a thread has moved data
  /// in bulk, or a debugger holds a process.
  bool is_certain = false;
  /// The threads that use a CPU, by process. Only their stacks can tell whether they compute or spin.
  std::map<pid_t, std::vector<pid_t>> busy_threads;
};

/// The progress of these processes and their descendants since `last`, which is brought up to date.
Progress find_progress(const std::vector<pid_t>& roots, Duration now, Counters& last);

}  // namespace muster::stacks
