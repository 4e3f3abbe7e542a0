#include "framework/os/child_start.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/time.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <muster/codec.hpp>

#include "framework/mca/guard.hpp"
#include "framework/os/child_setup.hpp"
#include "framework/os/closing.hpp"
#include "framework/os/lineage.hpp"
#include "framework/os/proc.hpp"
#include "framework/os/raw_syscall.hpp"
#include "framework/os/sanitizers.hpp"
#include "framework/os/system_errors.hpp"
#include "framework/toolbox/words.hpp"

// The sanitizers take every clone() for a fork, but do not intercept it under this other name.
// NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*,readability-identifier-naming)
extern "C" int __clone(int (*body)(void*), void* stack, int flags, void* argument, ...);

namespace muster {

/// A copy of words as execve() takes them, in one block.
class ExecWords {
 public:
  explicit ExecWords(const std::vector<std::string>& words) {
    std::size_t size = 0;
    for (const std::string& word : words) size += word.size() + 1;
    text_.reserve(size);
    pointers_.reserve(words.size() + 1);
    for (const std::string& word : words) {
      pointers_.push_back(text_.data() + text_.size());
      text_.insert(text_.end(), word.c_str(), word.c_str() + word.size() + 1);
    }
    pointers_.push_back(nullptr);
  }
  ExecWords(const ExecWords&) = delete;
  ExecWords& operator=(const ExecWords&) = delete;
  ~ExecWords() = default;

  char* const* data() const { return pointers_.data(); }

 private:
  std::vector<char> text_;
  std::vector<char*> pointers_;
};

/// All that the child needs, made beforehand. Unless it is a true fork, it must not allocate, and makes only raw system
/// calls.
struct ChildStart::Plan {
  enum class Step : std::uint8_t { none, cgroup, descriptors, binding, action, directory, tracing, program };

  Plan(const Command& wanted, std::vector<std::string> files, StateToReset state);

  /// It has its environment only if there are actions, which may read that.
  Command command;
  StateToReset to_reset;
  /// Null if the command has none.
  const ChildSetup* setup;
  std::vector<std::string> candidates;
  ExecWords arguments;
  ExecWords environment;
  /// By ascending target. A negative source stands for /dev/null.
  std::vector<Command::Redirect> descriptors;
  std::vector<cpu_set_t> cpus;
  /// In a true fork: the descriptor of the pipe that closes at exec. Otherwise -1.
  int exec_pipe = -1;
  pid_t parent = getpid();
  static constexpr std::size_t stack_size = std::size_t{64} << 10;
  std::unique_ptr<char[]> stack = std::make_unique_for_overwrite<char[]>(stack_size);
  [[no_unique_address]] sanitizers::RealFrames real_frames;

  /// The kernel clears it when the child has let go of the parent's memory (CLONE_CHILD_CLEARTID).
  std::atomic<pid_t> is_shared = 1;
  // Written by the child.
  std::atomic<const char*> path_in_use = nullptr;
  Step failed_step = Step::none;
  int error = 0;
  const char* failed_program = nullptr;
  const ChildSetup::Action* action = nullptr;
  std::chrono::steady_clock::time_point action_began;
};

namespace {

using Plan = ChildStart::Plan;
using Step = Plan::Step;

/// A copy of all but the environment, which is by far the largest part.
Command without_environment(const Command& command) {
  return {.arguments = command.arguments,
          .directory = command.directory,
          .descriptors = command.descriptors,
          .cpus = command.cpus,
          .strays = command.strays,
          .job = command.job,
          .additions = command.additions};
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

bool needs_true_fork(const Command& command) {
  const ChildSetup* setup = ChildSetup::of(command);
  return setup != nullptr && !setup->actions.empty();
}

/// A true fork must write its outcome to the plan too, so its plan lies in shared memory.
std::unique_ptr<Plan, void (*)(Plan*)> make_plan(const Command& command, std::vector<std::string> candidates,
                                                 const StateToReset& to_reset) {
  if (!needs_true_fork(command))
    return {new Plan(command, std::move(candidates), to_reset), [](Plan* plan) { delete plan; }};
  void* memory = mmap(nullptr, sizeof(Plan), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw with_limit_named(os_error("cannot start a process"));
  return {new (memory) Plan(command, std::move(candidates), to_reset), [](Plan* plan) {
            std::destroy_at(plan);
            munmap(plan, sizeof(Plan));
          }};
}

// ---- In the child

/// Returns what raw_syscall() does.
long arrange_descriptors(std::vector<Command::Redirect>& descriptors) {
  const int clear_of_targets = descriptors.back().target + 1;
  for (auto& [source, target] : descriptors) {
    long moved = source < 0 ? raw_syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR) : source;
    if (moved >= 0 && moved < clear_of_targets) moved = raw_syscall(SYS_fcntl, moved, F_DUPFD, clear_of_targets);
    if (moved < 0) return moved;
    source = static_cast<int>(moved);
  }
  int unwanted = 0;
  for (const auto [source, target] : descriptors) {
    if (const long result = raw_syscall(SYS_dup3, source, target); result < 0) return result;
    close_between(unwanted, target - 1);
    unwanted = target + 1;
  }
  close_between(unwanted);
  return 0;
}

void detach_from_parent(const Plan& plan) {
  raw_syscall(SYS_setsid);
  raw_syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  if (raw_syscall(SYS_getppid) != plan.parent) raw_syscall(SYS_exit, status::failure);
  const bool spared = plan.command.strays == Command::Strays::spared;
  lineage::mark_self({plan.command.strays, spared ? getpid() : plan.parent, plan.command.job});
}

/// Under Yama's level 1 a helper of the parent's, such as py-spy, could not read a rank otherwise.
void allow_tracers(const Plan& plan) {
  const bool admits_any = plan.setup != nullptr && plan.setup->stops_for_debugger;
  if (plan.command.job != 0) raw_syscall(SYS_prctl, PR_SET_PTRACER, admits_any ? PR_SET_PTRACER_ANY : plan.parent);
}

/// Returns what raw_syscall() does. The descriptor is closed with all others.
long join_cgroup(const Plan& plan) {
  if (plan.setup == nullptr || plan.setup->cgroup.empty()) return 0;
  const long file = raw_syscall(SYS_openat, AT_FDCWD, plan.setup->cgroup.c_str(), O_WRONLY);
  return file < 0 ? file : raw_syscall(SYS_write, file, "0", 1);
}

void reset_signals(const Plan& plan) {
  // All zeros stand both for the default action and for the empty set of signals.
  const std::array<std::uint64_t, 8> zeros{};
  for (const int number : plan.to_reset.ignored_signals) {
    const bool stays = number == SIGPIPE && plan.setup != nullptr && plan.setup->ignores_sigpipe;
    if (!stays) raw_syscall(SYS_rt_sigaction, number, zeros.data(), 0, NSIG / CHAR_BIT);
  }
  raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, zeros.data(), 0, NSIG / CHAR_BIT);
}

void set_limits(const Plan& plan) {
  raw_syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, &plan.to_reset.descriptor_limit);
  if (plan.setup == nullptr) return;
  for (const ChildSetup::Limit& limit : plan.setup->limits) raw_syscall(SYS_prlimit64, 0, limit.resource, &limit.value);
  if (plan.setup->umask) raw_syscall(SYS_umask, *plan.setup->umask);
}

void set_alarm(Duration delay) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(delay);
  const itimerval timer{{}, {whole.count(), (delay - whole).count()}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

/// Only in a true fork. What an action throws goes to the parent through the exec pipe.
bool run_actions(Plan& plan) {
  fcntl(plan.exec_pipe, F_SETFD, FD_CLOEXEC);
  plan.failed_step = Step::action;
  for (const ChildSetup::Action& action : plan.setup->actions) {
    plan.action = &action;
    plan.action_began = std::chrono::steady_clock::now();
    set_alarm(plan.setup->patience);
    if (const auto failure = mca::guard({}, [&] { action.run(plan.command); })) {
      const Bytes words = encode(*failure);
      raw_syscall(SYS_write, plan.exec_pipe, words.data(), words.size());
      return false;
    }
  }
  set_alarm({});
  plan.failed_step = Step::none;
  return true;
}

/// Returns only if no candidate runs. The error is that of the first candidate that exists.
void try_candidates(Plan& plan) {
  for (const auto& candidate : plan.candidates) {
    plan.path_in_use = candidate.c_str();
    if (raw_syscall(SYS_faccessat, AT_FDCWD, candidate.c_str(), F_OK) != 0) continue;
    const long result = raw_syscall(SYS_execve, candidate.c_str(), plan.arguments.data(), plan.environment.data());
    if (plan.failed_program != nullptr) continue;
    plan.failed_program = candidate.c_str();
    plan.error = static_cast<int>(-result);
  }
}

/// Returns only on failure.
Step become_program(Plan& plan) {
  const auto fails = [&plan](long result) { return (plan.error = static_cast<int>(-result)) > 0; };
  detach_from_parent(plan);
  allow_tracers(plan);
  if (fails(join_cgroup(plan))) return Step::cgroup;
  if (fails(arrange_descriptors(plan.descriptors))) return Step::descriptors;
  if (plan.setup != nullptr && plan.setup->takes_terminal) raw_syscall(SYS_ioctl, STDIN_FILENO, TIOCSCTTY, 0);
  set_limits(plan);
  const auto mask_size = plan.cpus.size() * sizeof(cpu_set_t);
  if (mask_size > 0 && fails(raw_syscall(SYS_sched_setaffinity, 0, mask_size, plan.cpus.data()))) return Step::binding;
  reset_signals(plan);
  if (plan.exec_pipe >= 0 && !run_actions(plan)) return Step::action;
  const std::string& directory = plan.command.directory;
  plan.path_in_use = directory.c_str();
  if (!directory.empty() && fails(raw_syscall(SYS_chdir, directory.c_str()))) return Step::directory;
  if (plan.setup != nullptr && plan.setup->stops_for_debugger && fails(raw_syscall(SYS_ptrace, PTRACE_TRACEME)))
    return Step::tracing;
  try_candidates(plan);
  return Step::program;
}

int child_body(void* shared) {
  Plan& plan = *static_cast<Plan*>(shared);
  plan.failed_step = become_program(plan);
  if (plan.failed_step == Step::program)
    return plan.failed_program != nullptr ? status::cannot_execute : status::not_found;
  return plan.failed_step == Step::directory ? status::usage : status::failure;
}

// ---- In the parent

Error program_error(const Plan& plan) {
  const std::string& program = plan.command.arguments[0];
  if (plan.failed_program == nullptr) {
    const bool searched = program.find('/') == std::string::npos;
    return Error(concat("program ", in_quotes(program), " was not found", searched ? " in PATH" : ""),
                 "check its name, and that it is at the same path on every host", status::not_found);
  }
  auto cannot_execute = [&](std::string_view why, const char* remedy) {
    return Error(concat("cannot execute ", in_quotes(plan.failed_program), ": ", why), remedy, status::cannot_execute);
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
    case ENOMEM:
    case EAGAIN:
      return with_limit_named(os_error("cannot execute " + in_quotes(plan.failed_program), plan.error));
    default:
      return cannot_execute(reason, "check that it is a file with execute permission");
  }
}

}  // namespace

Error directory_error(const std::string& path, int number) {
  return usage_error(os_error("cannot enter directory " + in_quotes(path), number).cause(),
                     "name one that every host has, with --wdir");
}

StateToReset StateToReset::of_this_process() {
  StateToReset to_reset;
  getrlimit(RLIMIT_NOFILE, &to_reset.descriptor_limit);
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) {
      to_reset.ignored_signals.push_back(number);
    }
  }
  return to_reset;
}

ChildStart::Plan::Plan(const Command& wanted, std::vector<std::string> files, StateToReset state)
    : command(needs_true_fork(wanted) ? wanted : without_environment(wanted)),
      to_reset(std::move(state)),
      setup(ChildSetup::of(command)),
      candidates(std::move(files)),
      arguments(wanted.arguments),
      environment(wanted.environment.entries),
      descriptors(all_descriptors(command.descriptors)),
      cpus(mask_of(command.cpus)) {}

ChildStart::ChildStart(const Command& command, std::vector<std::string> candidates, const StateToReset& to_reset)
    : plan_(make_plan(command, std::move(candidates), to_reset)) {
  if (plan_->setup != nullptr) *plan_->setup->was_applied = true;
  if (needs_true_fork(command)) {
    start_forked();
  } else {
    start_shared();
  }
  if (pid_ < 0) throw with_limit_named(os_error("cannot start a process"));
}

void ChildStart::start_shared() {
  pid_ = __clone(child_body, plan_->stack.get() + Plan::stack_size,
                 CLONE_VM | CLONE_CHILD_CLEARTID | SIGCHLD | sanitizers::clone_flags, plan_.get(), nullptr, nullptr,
                 &plan_->is_shared);
}

void ChildStart::start_forked() {
  Pipe exec_pipe = Pipe::open();
  plan_->exec_pipe = plan_->descriptors.back().target + 1;
  plan_->descriptors.push_back({exec_pipe.write.get(), plan_->exec_pipe});
  pid_ = fork();
  if (pid_ == 0) _exit(child_body(plan_.get()));
  exec_pipe_ = std::move(exec_pipe.read);
}

/// A child that is stuck may outlast even SIGKILL, and the kernel writes to the plan when that child ends.
ChildStart::~ChildStart() {
  if (!is_over()) (void)plan_.release();  // NOLINT(bugprone-unused-return-value)
}

const Command& ChildStart::command() const { return plan_->command; }

bool ChildStart::stops_for_debugger() const { return plan_->setup != nullptr && plan_->setup->stops_for_debugger; }

bool ChildStart::is_over() const { return exec_pipe_ ? await_exec_pipe({}) : plan_->is_shared == 0; }

bool ChildStart::await_exec_pipe(Duration patience) const {
  pollfd exec_pipe{exec_pipe_.get(), 0, 0};
  return poll(&exec_pipe, 1, static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(patience).count())) > 0;
}

void ChildStart::await(Duration patience) const {
  if (exec_pipe_) {
    // An action may compute for any length of time, so a running child is not waited for any longer.
    await_exec_pipe(patience);
    return;
  }
  const timespec time{0, std::chrono::nanoseconds(patience).count()};
  while (!is_over()) {
    const bool has_timed_out = raw_syscall(SYS_futex, &plan_->is_shared, FUTEX_WAIT, 1, &time) == -ETIMEDOUT;
    if (has_timed_out && proc::stat_of(pid_).state != 'R') return;
  }
}

std::optional<Error> ChildStart::failure() const {
  switch (plan_->failed_step) {
    case Step::none:
      return std::nullopt;
    case Step::cgroup:
      return Error(os_error("cannot join the rank's cgroup", plan_->error).cause(), "set runtime_cgroups to false");
    case Step::tracing:
      return Error(os_error("cannot hold the rank for the debugger", plan_->error).cause(),
                   "see that this host allows ptrace");
    case Step::descriptors:
      return with_limit_named(os_error("cannot set up the descriptors of a new process", plan_->error));
    case Step::binding:
      return os_error(concat("cannot bind to CPUs ", plan_->command.cpus.to_string()), plan_->error);
    case Step::action:
      return failure_of_action();
    case Step::directory:
      return directory_error(plan_->command.directory, plan_->error);
    default:
      return program_error(*plan_);
  }
}

Error ChildStart::failure_of_action() const {
  std::array<char, 16384> words{};
  fcntl(exec_pipe_.get(), F_SETFL, O_NONBLOCK);
  if (const auto size = read(exec_pipe_.get(), words.data(), words.size()); size > 0)
    return decode<Error>(BytesView(words.data(), static_cast<std::size_t>(size)));
  const bool is_late = std::chrono::steady_clock::now() - plan_->action_began >= plan_->setup->patience;
  return Error(concat(is_late ? "it did not return in time" : "it crashed or exited", " between fork and exec"))
      .at(plan_->action->place);
}

std::string ChildStart::path_in_use() const {
  const char* path = plan_->path_in_use;
  return path != nullptr ? path : "";
}

}  // namespace muster
