// muster-slurm-task [COMMAND...]: the task that srun runs on each node. It runs the daemon, shields it from the signals
// that are meant for the ranks, and tells the head of those and of the daemon's end. With no command it ends with its
// input.
//
// Some of Slurm's proctrack plugins signal only the task, and others all its descendants, ranks included. The task
// cannot tell which, so it has a witness among those descendants, and reports whether that has had the signal too.
#include <sys/wait.h>

#include <cstdio>
#include <ctime>
#include <muster/descriptor.hpp>
#include <muster/error.hpp>

#include "components/plm/slurm/task_protocol.hpp"
#include "framework/toolbox/signals.hpp"

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread.
namespace muster::slurm {
namespace {

/// How long Slurm may take from signalling the task to signalling the witness.
constexpr timespec time_to_sweep{.tv_nsec = 200'000'000};

void report(std::string_view mark, int number) {
  const char* node = std::getenv("SLURMD_NODENAME");
  (void)std::fputs(concat(mark, node != nullptr ? node : "", ' ', number, '\n').c_str(), stderr);
}

void restore_variables() {
  std::vector<std::string> saved;
  std::vector<std::string> stale;
  for (char** next = environ; *next != nullptr; ++next) {
    const std::string_view entry = *next;
    if (entry.starts_with(saved_prefix)) saved.emplace_back(entry.substr(saved_prefix.size()));
    if (entry.starts_with(saved_prefix) || is_saved(entry)) stale.emplace_back(Environment::name_of(entry));
  }
  for (const std::string& name : stale) ::unsetenv(name.c_str());
  for (const std::string& entry : saved) {
    const std::string name(Environment::name_of(entry));
    ::setenv(name.c_str(), entry.substr(name.size() + 1).c_str(), 1);
  }
}

template <class Body>
pid_t start_child(Body body) {
  const pid_t child = ::fork();
  if (child < 0) throw os_error("cannot start a process");
  if (child == 0) ::_exit(body());
  return child;
}

int run_daemon(char** command) {
  restore_variables();
  ignore_users_signals();
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::execvp(command[0], command);
  const int status = errno == ENOENT ? status::not_found : status::cannot_execute;
  std::perror(command[0]);
  return status;
}

int await_end_of_input() {
  while (std::getchar() != EOF) {
  }
  return 0;
}

/// Reports, for each signal number that it reads, whether it has had that signal too. Like a rank, it leads a session
/// of its own.
int run_witness(const Descriptor& questions) {
  ::setsid();
  for (int number = 0; ::read(questions.get(), &number, sizeof number) == sizeof number;) {
    sigset_t just_that;
    sigemptyset(&just_that);
    sigaddset(&just_that, number);
    report(::sigtimedwait(&just_that, nullptr, &time_to_sweep) < 0 ? signal_mark : sweep_mark, number);
  }
  return 0;
}

/// Returns the command's status, as a shell would.
int supervise(char** command) {
  sigset_t awaited = users_signals();
  sigaddset(&awaited, SIGCHLD);
  ::sigprocmask(SIG_BLOCK, &awaited, nullptr);

  Pipe to_witness = Pipe::open();
  const bool has_ranks = command[0] != nullptr;
  if (has_ranks) {
    start_child([&] {
      to_witness.write = {};
      return run_witness(to_witness.read);
    });
  }
  const pid_t child = start_child([&] { return has_ranks ? run_daemon(command) : await_end_of_input(); });
  for (int state = 0;;) {
    const int number = ::sigwaitinfo(&awaited, nullptr);
    if (::waitpid(child, &state, WNOHANG) == child)
      return WIFEXITED(state) ? WEXITSTATUS(state) : status::signalled + WTERMSIG(state);
    if (number < 0 || number == SIGCHLD) continue;
    // Without a witness the report is delayed as long as with one, so that a client that has had the signal too acts
    // first.
    if (!has_ranks) ::nanosleep(&time_to_sweep, nullptr);
    if (!has_ranks || ::write(to_witness.write.get(), &number, sizeof number) < 0) report(signal_mark, number);
  }
}

}  // namespace
}  // namespace muster::slurm
// NOLINTEND(concurrency-mt-unsafe)

int main(int /*count*/, char** arguments) {
  int status = muster::status::failure;
  try {
    status = muster::slurm::supervise(arguments + 1);
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "%s\n", error.what());
  }
  muster::slurm::report(muster::slurm::end_mark, status);
  return 0;
}
