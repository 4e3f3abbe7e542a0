#include "framework/os/spawn.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <csignal>
#include <muster/error.hpp>

#include "framework/os/lineage.hpp"

namespace muster {

namespace {

enum class Step : std::uint8_t { none, descriptors, binding, directory, program };

/// All that the child needs, made beforehand: it shares our memory and must not allocate.
struct ChildPlan {
  const Command& command;
  const Inheritance& inheritance;
  std::vector<std::string> candidates;
  std::vector<char*> arguments;
  std::vector<char*> environment;
  /// By ascending target. A negative source stands for /dev/null.
  std::vector<Command::Redirect> descriptors;
  std::vector<cpu_set_t> cpus;
  pid_t parent = getpid();

  // Written by the child.
  volatile Step failed_step = Step::none;
  volatile int error = 0;
  const char* volatile culprit = nullptr;
};

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const auto& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> candidates_for(const Command& command) {
  const std::string& program = command.arguments[0];
  if (program.empty() || program.find('/') != std::string::npos) return {program};
  std::string path = command.environment.get("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
  // `mpirun a.out` finds a rank's program in the working directory too.
  if (command.job != 0) path += ":.";
  std::vector<std::string> candidates;
  for (std::size_t start = 0; start <= path.size();) {
    const auto end = std::min(path.find(':', start), path.size());
    candidates.push_back(concat(end == start ? "." : path.substr(start, end - start), '/', program));
    start = end + 1;
  }
  return candidates;
}

std::vector<Command::Redirect> all_descriptors(std::vector<Command::Redirect> named) {
  for (int standard = 0; standard <= STDERR_FILENO; ++standard) {
    if (std::ranges::count(named, standard, &Command::Redirect::target) == 0) named.push_back({-1, standard});
  }
  std::ranges::sort(named, {}, &Command::Redirect::target);
  return named;
}

std::vector<cpu_set_t> mask_of(const IdSet& cpus) {
  if (cpus.empty()) return {};
  std::vector<cpu_set_t> mask(cpus.ranges().back().end / CPU_SETSIZE + 1);
  for (const auto cpu : cpus) CPU_SET_S(cpu, mask.size() * sizeof(cpu_set_t), mask.data());
  return mask;
}

void close_between(int first, int last) {
  if (first > last || syscall(SYS_close_range, first, last, 0) == 0) return;
  // Before Linux 5.9. The limit may be a billion, so close only those that are open.
  const int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY);
  alignas(dirent64) std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = getdents64(folder, block.data(), block.size())) > 0;) {
    for (const char* next = block.data(); next < block.data() + size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(next);
      const std::string_view name = entry->d_name;
      int descriptor = -1;
      std::from_chars(name.begin(), name.end(), descriptor);
      if (descriptor >= first && descriptor <= last && descriptor != folder) close(descriptor);
      next += entry->d_reclen;
    }
  }
  close(folder);
}

bool arrange_descriptors(std::vector<Command::Redirect>& descriptors) {
  const int clear_of_targets = descriptors.back().target + 1;
  for (auto& [source, target] : descriptors) {
    if (source < 0) source = open("/dev/null", O_RDWR);
    if (source < clear_of_targets) source = fcntl(source, F_DUPFD, clear_of_targets);
  }
  int unwanted = 0;
  for (const auto [source, target] : descriptors) {
    if (dup2(source, target) < 0) return false;
    close_between(unwanted, target - 1);
    unwanted = target + 1;
  }
  close_between(unwanted, INT_MAX);
  return true;
}

void detach_from_parent(const ChildPlan& plan) {
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != plan.parent) _exit(status::failure);
  const bool spared = plan.command.strays == Command::Strays::spared;
  lineage::mark_self({plan.command.strays, spared ? getpid() : plan.parent, plan.command.job});
  for (const int number : plan.inheritance.ignored_signals) (void)signal(number, SIG_DFL);
}

/// Returns only if no candidate runs; the first that exists is the culprit.
void try_candidates(ChildPlan& plan) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  for (const auto& candidate : plan.candidates) {
    if (access(candidate.c_str(), F_OK) != 0) continue;
    execve(candidate.c_str(), plan.arguments.data(), plan.environment.data());
    if (plan.culprit != nullptr) continue;
    plan.culprit = candidate.c_str();
    plan.error = errno;
  }
}

/// Returns only on failure.
Step become_child(ChildPlan& plan) {
  detach_from_parent(plan);
  if (!arrange_descriptors(plan.descriptors)) return Step::descriptors;
  setrlimit(RLIMIT_NOFILE, &plan.inheritance.descriptor_limit);
  const auto mask_size = plan.cpus.size() * sizeof(cpu_set_t);
  if (mask_size > 0 && sched_setaffinity(0, mask_size, plan.cpus.data()) != 0) return Step::binding;
  if (!plan.command.directory.empty() && chdir(plan.command.directory.c_str()) != 0) return Step::directory;
  try_candidates(plan);
  return Step::program;
}

__attribute__((noinline, no_sanitize("address", "thread"))) pid_t run_child(ChildPlan& plan) {
  const pid_t child = vfork();  // NOLINT(clang-analyzer-security.insecureAPI.vfork)
  if (child != 0) return child;
  plan.failed_step = become_child(plan);  // NOLINT(clang-analyzer-unix.Vfork)
  if (plan.failed_step != Step::program) plan.error = errno;
  _exit(status::failure);
}

Error program_error(const ChildPlan& plan) {
  const std::string& program = plan.command.arguments[0];
  if (plan.culprit == nullptr) {
    const bool searched = program.find('/') == std::string::npos;
    return Error(concat("program '", program, "' was not found", searched ? " in PATH" : ""),
                 "check its name, and that it is at the same path on every host", status::not_found);
  }
  auto cannot_execute = [&](std::string_view why, const char* remedy) {
    return Error(concat("cannot execute '", plan.culprit, "': ", why), remedy, status::cannot_execute);
  };
  const auto reason = std::generic_category().message(plan.error);
  switch (plan.error) {
    case ENOENT:
      return cannot_execute("its interpreter or loader was not found",
                            "check its #! line, also for a Windows line ending");
    case ENOEXEC:
      return cannot_execute(reason, "build it for this kind of host, or give a script a #! line");
    case E2BIG:
      return cannot_execute(reason, "shorten its arguments or the environment");
    default:
      return cannot_execute(reason, "check that it is a file with execute permission");
  }
}

Error failure_of(const ChildPlan& plan) {
  switch (plan.failed_step) {
    case Step::descriptors:
      return os_error("cannot set up the descriptors of a new process", plan.error);
    case Step::binding:
      return os_error(concat("cannot bind to CPUs ", plan.command.cpus.to_string()), plan.error);
    case Step::directory:
      return directory_error(plan.command.directory, plan.error);
    default:
      return program_error(plan);
  }
}

}  // namespace

Error directory_error(const std::string& path, int number) {
  return usage_error(os_error(concat("cannot enter directory '", path, '\''), number).cause(),
                     "name one that every host has, with --wdir");
}

Inheritance Inheritance::of_this_process() {
  Inheritance inheritance;
  getrlimit(RLIMIT_NOFILE, &inheritance.descriptor_limit);
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) {
      inheritance.ignored_signals.push_back(number);
    }
  }
  return inheritance;
}

pid_t spawn_child(const Command& command, const Inheritance& inheritance) {
  if (command.arguments.empty()) throw Error("cannot start a command that has no words");
  ChildPlan plan{command,
                 inheritance,
                 candidates_for(command),
                 pointers_to(command.arguments),
                 pointers_to(command.environment.entries),
                 all_descriptors(command.descriptors),
                 mask_of(command.cpus)};
  const pid_t child = run_child(plan);
  if (child < 0) throw Error(os_error("cannot start a process").cause(), "check `ulimit -u` and the free memory");
  if (plan.failed_step == Step::none) return child;
  waitpid(child, nullptr, 0);
  throw failure_of(plan);
}

}  // namespace muster
