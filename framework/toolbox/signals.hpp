// The signals that users have a scheduler send to their ranks, and that may hit Muster's processes too.
#pragma once

#include <csignal>

namespace muster {

/// All signals but those of job control, and those that the kernel sends for what a process has done itself.
inline sigset_t users_signals() {
  sigset_t set;
  sigfillset(&set);
  for (const int number : {SIGKILL, SIGSTOP, SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGCHLD, SIGPIPE, SIGSEGV, SIGBUS,
                           SIGFPE, SIGILL, SIGTRAP, SIGSYS})
    sigdelset(&set, number);
  return set;
}

inline void ignore_users_signals() {
  const sigset_t set = users_signals();
  for (int number = 1; number < NSIG; ++number) {
    if (sigismember(&set, number) == 1) (void)std::signal(number, SIG_IGN);
  }
}

inline bool is_ignored(int number) {
  struct sigaction action {};
  return ::sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace muster
