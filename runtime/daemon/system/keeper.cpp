#include "runtime/daemon/system/keeper.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <optional>

#include "framework/mca/call_watch.hpp"
#include "framework/os/lineage.hpp"
#include "framework/toolbox/signals.hpp"

namespace muster::daemon {

namespace {

/// The limit on reporting last words, which a silent head or a dead file server may hold up.
constexpr unsigned seconds_for_fatal_report = 3;
/// A shorter call is not reported, or a plugin that is slow on every host would have them all dial the head.
constexpr Duration longest_unreported_call = std::chrono::seconds(2);
/// Takes the place of KeeperOptions::patience once the daemon must end, which a blocked daemon cannot hear.
constexpr Duration longest_call_when_ending = std::chrono::seconds(3);

sigset_t signals_of_keeper() {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : {SIGCHLD, mca::CallRecord::signal}) sigaddset(&set, number);
  for (const int number : signals_to_leave()) sigaddset(&set, number);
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

class Keeper {
 public:
  Keeper(pid_t daemon, const KeeperOptions& options)
      : daemon_(daemon), options_(options), record_(options.record), watch_(record_, options.patience) {}

  /// Returns the exit status, once the daemon has ended.
  int outlive() {
    while (!status_) {
      std::optional<Duration> limit;
      if (is_watching_) limit = mca::CallWatch::step;
      if (is_stopped_) limit = options_.patience;
      take_signal(await_signal(limit));
      reap();
      if (record_.crash_state == mca::CallRecord::CrashState::told) report_last_words();
    }
    kill_reporter();
    return record_.last_words() ? status::failure : *status_;
  }

 private:
  /// 0 stands for a wait that has timed out.
  void take_signal(int number) {
    if (number == mca::CallRecord::signal) {
      is_watching_ = true;
    } else if (number == 0 && !is_stopped_) {
      look();
    } else if (number == 0) {
      kill(daemon_, SIGKILL);
    } else if (number > 0 && number != SIGCHLD) {
      must_end_ = true;
      kill(daemon_, is_stopped_ ? SIGKILL : number);
    }
  }

  void look() {
    if (record_.crash_state != mca::CallRecord::CrashState::alive) return;
    const bool was_stalled = watch_.stall().has_value();
    is_watching_ = watch_.look();
    const auto& stall = watch_.stall();
    const Duration length = watch_.length_of_call();
    if (watch_.is_overdue() || (stall && must_end_ && length >= longest_call_when_ending)) return kill_stalled_daemon();
    if (was_stalled != stall.has_value() && options_.on_stall) options_.on_stall(stall);
    if (was_stalled && !stall) {
      kill_reporter();
      is_reported_ = must_end_ = false;
    }
    if (!stall || length < std::min(longest_unreported_call, options_.patience / 4)) return;
    if (!std::exchange(is_reported_, true)) start_reporter(*stall, false);
  }

  void reap() {
    int state = 0;
    for (pid_t child = 0; (child = waitpid(-1, &state, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
      const bool has_ended = WIFEXITED(state) || WIFSIGNALED(state);
      if (child == reporter_ && has_ended) {
        reporter_ = 0;
        // See KeeperOptions::report.
        must_end_ = must_end_ || state == 0;
      } else if (child == daemon_ && has_ended) {
        status_ = WIFEXITED(state) ? WEXITSTATUS(state) : status::signalled + WTERMSIG(state);
      } else if (child == daemon_) {
        is_stopped_ = WIFSTOPPED(state);
        if (is_stopped_) look();
      }
    }
  }

  void kill_stalled_daemon() {
    if (const auto& stall = watch_.stall(); stall && record_.set_last_words({stall->cause()})) report_last_words();
    kill(daemon_, SIGKILL);
  }

  void report_last_words() {
    kill_reporter();
    start_reporter(record_.last_words().value_or(Error()), true);
    if (reporter_ != 0) waitpid(std::exchange(reporter_, 0), nullptr, 0);
    record_.crash_state = mca::CallRecord::CrashState::heard;
  }

  /// The reporter is a process of its own, since it runs transport components, which may crash or block too.
  void start_reporter(const Error& why, bool is_fatal) {
    if (!options_.report || record_.return_address.view().empty()) return;
    if (const pid_t child = fork(); child != 0) {
      reporter_ = std::max(child, 0);
      return;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    (void)std::signal(SIGALRM, SIG_DFL);
    if (is_fatal) alarm(seconds_for_fatal_report);
    _exit(mca::guard({}, [&] { options_.report(why, is_fatal); }) ? status::failure : 0);
  }

  void kill_reporter() {
    if (reporter_ != 0) kill(std::exchange(reporter_, 0), SIGKILL);
  }

  pid_t daemon_;
  const KeeperOptions& options_;
  mca::CallRecord& record_;
  mca::CallWatch watch_;
  pid_t reporter_ = 0;
  /// The record is looked at in each CallWatch::step.
  bool is_watching_ = false;
  /// The present stall has been reported.
  bool is_reported_ = false;
  bool must_end_ = false;
  bool is_stopped_ = false;
  std::optional<int> status_;
};

}  // namespace

int run_under_keeper(const Scratch& scratch, const KeeperOptions& options,
                     const std::function<int(Descriptor keeper)>& body) {
  const auto inherited = become_keeper();
  const sigset_t signals = signals_of_keeper();
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  Pipe life = Pipe::open();

  const pid_t keeper = getpid();
  const pid_t daemon = fork();
  if (daemon < 0) throw os_error("cannot start the daemon");
  if (daemon == 0) {
    life.write = {};
    // A daemon that is stopped must still learn of its keeper's death.
    prctl(PR_SET_PDEATHSIG, SIGCONT);
    options.record.use(keeper);
    _exit(body(std::move(life.read)));
  }
  const int exit_status = Keeper(daemon, options).outlive();
  clean_up_after(scratch, inherited);
  return exit_status;
}

std::vector<int> signals_to_leave() {
  std::vector<int> numbers{SIGTERM, SIGINT, SIGHUP, SIGQUIT};
  std::erase_if(numbers, is_ignored);
  return numbers;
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
