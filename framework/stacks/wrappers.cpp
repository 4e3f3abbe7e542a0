#include "framework/stacks/wrappers.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <tuple>

#include "framework/os/proc.hpp"
#include "framework/stacks/libraries.hpp"
#include "framework/stacks/snapshot.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::stacks {

namespace {

struct Candidate {
  pid_t pid = 0;
  bool communicates = false;
  /// The process waits for its standard input, as a `tee` beside the program does.
  bool is_filter = false;
  Duration cpu_time{};

  auto merit() const { return std::tuple(communicates, !is_filter, cpu_time); }
};

bool has_communication_library(pid_t process) {
  return std::ranges::any_of(split(proc::file_of(process, "maps"), '\n'), [](const std::string& mapping) {
    // A debugger maps its program's libraries too, but only to read them.
    const std::string module = mapping.find(" r-xp ") != std::string::npos ? module_name(mapping) : "";
    return is_communication_library(module) || module.starts_with("libtorch");
  });
}

bool waits_for_children(pid_t process, const std::optional<SystemCall>& call) {
  constexpr std::array shells{"sh", "ash", "bash", "dash", "zsh", "ksh", "csh", "tcsh"};
  constexpr std::array waits{SYS_wait4, SYS_waitid, SYS_rt_sigsuspend, SYS_rt_sigtimedwait};
  const std::string program = proc::executable_of(process);
  return std::ranges::count(shells, module_name(program)) > 0 || (call && std::ranges::count(waits, call->number) > 0);
}

Candidate best_under(pid_t process, unsigned depth) {
  constexpr unsigned deepest = 32;
  Candidate own{process, false, false, proc::stat_of(process).cpu_time};
  if (look_at(process, process).state == 'D') return own;
  own.communicates = has_communication_library(process);
  if (own.communicates || depth == deepest) return own;
  const auto call = system_call_of(process, process);
  own.is_filter = call && call->number == SYS_read && call->arguments[0] == STDIN_FILENO;

  std::optional<Candidate> best;
  for (const pid_t child : proc::children_of(process)) {
    if (proc::stat_of(child).state == 'Z') continue;
    const Candidate other = best_under(child, depth + 1);
    if (!best || other.merit() > best->merit()) best = other;
  }
  return best && (best->communicates || waits_for_children(process, call)) ? *best : own;
}

}  // namespace

pid_t working_process(pid_t rank) { return proc::children_of(rank).empty() ? rank : best_under(rank, 0).pid; }

}  // namespace muster::stacks
