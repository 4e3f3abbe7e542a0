#include "framework/stacks/progress.hpp"

#include "framework/os/proc.hpp"

namespace muster::stacks {

namespace {

/// A thread that has read and written this much since the last look is at work. A library that waits moves far less,
/// and stopping the thread for its stack might cut such a transfer short.
constexpr std::uint64_t bulk = std::uint64_t{1} << 20;

std::uint64_t bytes_moved_by(pid_t process, pid_t thread) {
  const std::string counts = proc::file_of(process, "io", thread);
  return proc::field_in(counts, "rchar").value_or(0) + proc::field_in(counts, "wchar").value_or(0);
}

Counters::OfProcess counters_of(pid_t process, const proc::Stat& stat, const Counters::OfProcess& earlier) {
  const std::string io = proc::file_of(process, "io");
  const std::uint64_t written = proc::field_in(io, "wchar").value_or(0);
  return {.childrens_cpu_time = stat.childrens_cpu_time,
          .bytes_written = written,
          .bytes_to_disks = proc::field_in(io, "write_bytes").value_or(0),
          .file_offsets = written > earlier.bytes_written ? proc::file_offsets_of(process) : earlier.file_offsets};
}

}  // namespace

Progress find_progress(const std::vector<pid_t>& roots, Duration now, Counters& last) {
  Counters before = std::exchange(last, {.when = now, .blocking_calls = last.blocking_calls});
  // The CPU time that counts as work: a twentieth of a core, and more than one tick of the kernel's clock, which may be
  // chance.
  const Duration least = std::max<Duration>((now - before.when) / 20, std::chrono::milliseconds(20));
  Progress progress;
  const auto look_at = [&](pid_t process, pid_t thread) {
    const proc::Stat stat = proc::stat_of(process, thread);
    const Counters::OfThread& earlier = before.threads[thread];
    Counters::OfThread& counters = last.threads[thread] = {stat.cpu_time, earlier.bytes_moved};
    if (stat.state != 'R' && stat.cpu_time - earlier.cpu_time < least) return;
    counters.bytes_moved = bytes_moved_by(process, thread);
    progress.is_certain |= counters.bytes_moved >= earlier.bytes_moved + bulk;
    progress.busy_threads[process].push_back(thread);
  };
  for (const pid_t root : roots) {
    for (const pid_t process : proc::tree_of(root)) {
      const proc::Stat stat = proc::stat_of(process);
      const Counters::OfProcess& earlier = before.processes[process];
      const Counters::OfProcess& counters = last.processes[process] = counters_of(process, stat, earlier);
      progress.is_certain |= stat.state == 't' || counters.bytes_to_disks > earlier.bytes_to_disks ||
                             counters.file_offsets != earlier.file_offsets ||
                             counters.childrens_cpu_time - earlier.childrens_cpu_time >= least;
      for (const pid_t thread : proc::threads_of(process)) look_at(process, thread);
    }
  }
  return progress;
}

}  // namespace muster::stacks
