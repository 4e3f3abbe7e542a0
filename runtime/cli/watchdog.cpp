#include "runtime/cli/watchdog.hpp"

#include <pthread.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <future>
#include <mutex>
#include <optional>

#include "framework/mca/call_watch.hpp"
#include "framework/os/threads.hpp"
#include "runtime/cli/awaited_file.hpp"
#include "runtime/cli/output/console.hpp"
#include "runtime/cli/output/writer.hpp"
#include "runtime/parameters/all.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::cli::watchdog {

namespace {

/// Time is counted in these steps, so that Ctrl-Z uses up none of it.
constexpr Duration step = mca::CallWatch::step;
/// A shorter wait is no sign of a dead server.
constexpr Duration moment = std::chrono::seconds(2);

struct WaitLimits {
  Duration limit{};
  /// Only during the preparation: how long it has taken.
  std::optional<Duration> preparation;
  std::optional<Error> ending;
};

std::optional<Error> pending_signal() {
  sigset_t pending;
  sigpending(&pending);
  for (const int number : ending_signals) {
    if (sigismember(&pending, number) == 1) return ended_by_signal(number);
  }
  return std::nullopt;
}

/// Standard error may be the very file that does not answer.
[[noreturn]] void exit_with(const Error& why) {
  std::packaged_task<int()> write([text = message_for(why)] { return write_fully(STDERR_FILENO, text); });
  try {
    const auto written = write.get_future();
    start_thread(std::ref(write)).detach();
    written.wait_for(moment);
  } catch (const Error&) {
    write();
  }
  ::_exit(why.status());
}

class Watchdog {
 public:
  /// Never destroyed, since the process may block until its very end.
  static Watchdog& of_process() {
    static auto* const only = new Watchdog;
    return *only;
  }

  /// Changes the limits. The thread runs for as long as there are any.
  void update(const std::function<void(std::optional<WaitLimits>&)>& change) {
    std::unique_lock lock(lock_);
    change(limits_);
    lock.unlock();
    resume();
  }

  void watch_calls(Duration patience) {
    update([&](auto& limits) {
      if (!limits) limits.emplace();
      if (calls_) return;
      mca::CallRecord& record = mca::CallRecord::shared();
      record.use(0);
      calls_.emplace(record, patience);
    });
  }

 private:
  Watchdog() = default;

  /// Only a process with one thread can fork safely.
  static void pause_around_forks() {
    pthread_atfork([] { of_process().pause(); }, [] { of_process().resume(); }, [] { of_process().forget(); });
  }

  void pause() {
    if (!thread_.joinable()) return;
    std::unique_lock lock(lock_);
    paused_ = true;
    lock.unlock();
    wake_.notify_one();
    thread_.join();
  }

  void resume() {
    if (!limits_) return pause();
    if (thread_.joinable()) return;
    if (!std::exchange(knows_of_forks_, true)) pause_around_forks();
    paused_ = false;
    pthread_getcpuclockid(pthread_self(), &main_clock_);
    try {
      thread_ = start_thread([this] { watch(); });
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the command can do without, unless a server is dead too
    }
  }

  void forget() {
    limits_.reset();
    calls_.reset();
  }

  void watch() {
    std::unique_lock lock(lock_);
    Duration asleep{};
    while (!wake_.wait_for(lock, step, [this] { return paused_; }) && limits_) {
      asleep = main_thread_has_run() ? Duration() : asleep + step;
      if (limits_->preparation) *limits_->preparation += step;
      if (calls_) calls_->look();
      exit_if_stuck(*limits_, asleep);
    }
  }

  bool main_thread_has_run() {
    timespec used{};
    clock_gettime(main_clock_, &used);
    return std::exchange(main_nanoseconds_, used.tv_nsec) != used.tv_nsec;
  }

  /// Adds to `why` the file and the plugin that are being waited for.
  Error with_causes_of_wait(const Error& why) const {
    Error with_file = while_waiting_for(awaited_file(::getpid()), why);
    if (!calls_ || !calls_->stall()) return with_file;
    return mca::held_up_by(*calls_->stall(), with_file);
  }

  void exit_if_stuck(const WaitLimits& limits, Duration asleep) {
    const Error late(concat("timed out after ", wording::seconds(limits.limit)), "raise --timeout", status::timeout);
    if (limits.preparation >= limits.limit) exit_with(with_causes_of_wait(late).at("before the job could start"));
    const auto stall = calls_ ? calls_->stall() : std::nullopt;
    // Only a warning: no host is waiting for a client, and its ras component may rightly be waiting for an allocation.
    if (stall && calls_->is_overdue() && !std::exchange(has_warned_, true))
      write_fully(STDERR_FILENO, concat("muster: warning: ", stall->what(), "; Ctrl-C ends the wait\n"));
    // A plugin that spins is no less stuck.
    if (stall) asleep = std::max(asleep, calls_->length_of_call());
    if (asleep < moment) return;
    auto why = limits.ending ? limits.ending : pending_signal();
    if (!why && limits.limit > Duration::zero() && asleep >= limits.limit) why = late;
    if (!why) return;
    if (stall || !awaited_file(::getpid()).empty()) exit_with(with_causes_of_wait(*why));
  }

  std::mutex lock_;
  std::condition_variable wake_;
  std::thread thread_;
  std::optional<WaitLimits> limits_;
  std::optional<mca::CallWatch> calls_;
  bool has_warned_ = false;
  bool paused_ = false;
  bool knows_of_forks_ = false;
  clockid_t main_clock_{};
  long main_nanoseconds_ = 0;
};

}  // namespace

void start(Duration limit) {
  Watchdog::of_process().update([&](auto& limits) { limits = WaitLimits{limit}; });
}

void start_preparation(Duration limit) {
  if (limit == Duration::zero()) return;
  Watchdog::of_process().update([&](auto& limits) { limits = WaitLimits{limit, Duration()}; });
}

void end_preparation() {
  Watchdog::of_process().update([](auto& limits) {
    if (limits) limits->preparation.reset();
  });
}

void expect_exit(const Error& why) {
  Watchdog::of_process().update([&](auto& limits) { limits = WaitLimits{.ending = why}; });
}

void watch_plugins(mca::Registry& registry) {
  registry.services().on_plugin = [&registry] {
    Watchdog::of_process().watch_calls(registry.parameters().duration(parameter::host_timeout));
  };
}

void stop() {
  Watchdog::of_process().update([](auto& limits) { limits.reset(); });
}

}  // namespace muster::cli::watchdog
