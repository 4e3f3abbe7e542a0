#include "runtime/daemon/system/keeper.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <optional>

#include "framework/os/lineage.hpp"

namespace muster::daemon {

namespace {

sigset_t signals_of_keeper() {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT}) sigaddset(&set, number);
  return set;
}

/// Returns the signal, or 0 if the time ran out.
int await_signal(std::optional<Duration> limit) {
  const sigset_t set = signals_of_keeper();
  const auto whole = std::chrono::floor<std::chrono::seconds>(limit.value_or(Duration{}));
  const timespec time{whole.count(), std::chrono::nanoseconds(limit.value_or(Duration{}) - whole).count()};
  const int number = sigtimedwait(&set, nullptr, limit ? &time : nullptr);
  return number < 0 && errno == EAGAIN ? 0 : number;
}

int outlive(pid_t daemon, Duration patience) {
  for (bool stopped = false;;) {
    const int number = await_signal(stopped ? std::optional(patience) : std::nullopt);
    if (number > 0 && number != SIGCHLD) kill(daemon, stopped ? SIGKILL : number);
    if (number == 0) kill(daemon, SIGKILL);

    int state = 0;
    for (pid_t child = 0; (child = waitpid(-1, &state, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
      if (child != daemon) continue;
      if (WIFEXITED(state)) return WEXITSTATUS(state);
      if (WIFSIGNALED(state)) return status::signalled + WTERMSIG(state);
      stopped = WIFSTOPPED(state);
    }
  }
}

}  // namespace

int run_under_keeper(const Scratch& scratch, Duration patience, const std::function<int(Descriptor keeper)>& body) {
  const auto inherited = become_keeper();
  const sigset_t signals = signals_of_keeper();
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  Pipe life = Pipe::open();

  const pid_t daemon = fork();
  if (daemon < 0) throw os_error("cannot start the daemon");
  if (daemon == 0) {
    life.write = {};
    // A daemon that is stopped must still learn of its keeper's death.
    prctl(PR_SET_PDEATHSIG, SIGCONT);
    _exit(body(std::move(life.read)));
  }
  const int exit_status = outlive(daemon, patience);
  clean_up_after(scratch, inherited);
  return exit_status;
}

std::vector<pid_t> become_keeper() {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  (void)std::signal(SIGCHLD, SIG_DFL);
  return lineage::children();
}

void clean_up_after(const Scratch& scratch, const std::vector<pid_t>& inherited) {
  lineage::end_descendants(inherited);
  scratch.remove();
}

}  // namespace muster::daemon
