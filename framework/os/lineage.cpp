#include "framework/os/lineage.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <thread>

#include "framework/os/proc.hpp"
#include "framework/os/raw_syscall.hpp"
#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/system_files.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::lineage {

namespace {

// From the top: a signature, 2 bits of Strays, 22 bits of origin, 32 bits of job.
constexpr rlim_t signature = 0x4d;
constexpr unsigned signature_shift = 56;
constexpr unsigned strays_shift = 54;
constexpr unsigned origin_shift = 32;
constexpr rlim_t origin_mask = (rlim_t{1} << (strays_shift - origin_shift)) - 1;

rlim_t raw_mark(pid_t process) {
  rlimit limit{};
  return prlimit(process, RLIMIT_LOCKS, nullptr, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

bool has_child(idtype_t kind, pid_t process) {
  siginfo_t info{};
  return waitid(kind, static_cast<id_t>(process), &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/// The kernel's own list, where it keeps one. Children and orphans all belong to the main thread.
std::optional<std::vector<pid_t>> listed_children() {
  const auto text = contents_of(concat("/proc/self/task/", getpid(), "/children"));
  if (!text) return std::nullopt;
  return proc::ids_among(split(*text, ' '));
}

std::vector<pid_t> scanned_children() {
  std::vector<pid_t> found;
  for (const std::string& name : entries_of("/proc")) {
    if (const auto process = whole_number<pid_t>(name); process && has_child(P_PID, *process))
      found.push_back(*process);
  }
  return found;
}

/// Returns whether the child was killed. Of a spared line only the first process is, such as a launch agent, with its
/// process group. What that process has detached, such as an ssh control master, lives on.
bool kill_unless_spared(pid_t child) {
  const auto mark = mark_of(child);
  const bool spared = mark && mark->strays == Command::Strays::spared;
  if (spared && mark->origin != child) return false;
  kill(spared ? -child : child, SIGKILL);
  waitpid(child, nullptr, WNOHANG);
  return true;
}

}  // namespace

void mark_self(Mark mark) {
  rlimit limit{};
  raw_syscall(SYS_prlimit64, 0, RLIMIT_LOCKS, 0, &limit);
  limit.rlim_cur = signature << signature_shift | static_cast<rlim_t>(mark.strays) << strays_shift |
                   static_cast<rlim_t>(mark.origin) << origin_shift | mark.job;
  raw_syscall(SYS_prlimit64, 0, RLIMIT_LOCKS, &limit);
}

bool can_mark() {
  rlimit limit{};
  return getrlimit(RLIMIT_LOCKS, &limit) == 0 && limit.rlim_max >> signature_shift > signature;
}

// The pid takes the job's place, so that the mark differs from that of an ancestor that has broken away too.
void break_away() { mark_self({Command::Strays::spared, 0, static_cast<std::uint32_t>(getpid())}); }

bool has_broken_away(pid_t process) {
  const auto mark = mark_of(process);
  return mark && mark->origin == 0;
}

std::optional<Mark> mark_of(pid_t process) {
  const rlim_t raw = raw_mark(process);
  if (raw >> signature_shift != signature || raw == raw_mark(0)) return std::nullopt;
  return Mark{static_cast<Command::Strays>(raw >> strays_shift & 3),
              static_cast<pid_t>(raw >> origin_shift & origin_mask), static_cast<std::uint32_t>(raw)};
}

std::vector<pid_t> children() {
  if (!has_child(P_ALL, 0)) return {};
  auto listed = listed_children();
  return listed ? std::move(*listed) : scanned_children();
}

void end_descendants(const std::vector<pid_t>& except) {
  using namespace std::chrono;
  // Each death may hand us further orphans. The limit is for a process that is stuck in the kernel.
  const auto limit = steady_clock::now() + 2s;
  for (auto pause = 50us; steady_clock::now() < limit; pause = std::min<microseconds>(pause * 2, 10ms)) {
    const auto ended = std::ranges::count_if(children(), [&](pid_t child) {
      return std::ranges::find(except, child) == except.end() && kill_unless_spared(child);
    });
    if (ended == 0) return;
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace muster::lineage
