// Nothing here may allocate once a signal has come, since the heap may be what is broken.
#include "framework/mca/crashes.hpp"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

#include <charconv>
#include <cstring>

#include "framework/mca/call_record.hpp"
#include "framework/mca/module.hpp"
#include "framework/os/raw_syscall.hpp"
#include "framework/os/signal_names.hpp"

namespace muster::mca {

namespace {

constexpr std::array crash_signals{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
/// The wait for the keeper, who may be stopped or dead, lasts three seconds at most.
constexpr timespec nap{0, 5'000'000};
constexpr int most_naps = 600;

// NOLINTBEGIN(*-avoid-non-const-global-variables): handlers get no arguments
std::terminate_handler earlier_terminate = nullptr;
/// The signal handler runs here, since the stack may have overflowed.
std::array<char, std::size_t{128} << 10> spare_stack;
// NOLINTEND(*-avoid-non-const-global-variables)

/// The component in a file named muster_mca_FRAMEWORK_NAME.so.
Culprit culprit_of_file(std::string_view path) {
  std::string_view file = path.substr(path.rfind('/') + 1);
  if (!file.starts_with(module_file_prefix)) return {};
  file = file.substr(module_file_prefix.size(), file.rfind('.') - module_file_prefix.size());
  return {file.substr(0, file.find('_')), file.substr(file.find('_') + 1)};
}

/// The innermost plugin on this thread's stack.
Culprit culprit_on_stack(const CallRecord& record) {
  struct StackWalk {
    const CallRecord& record;
    Culprit found;
  } walk{record, {}};
  const auto visit = [](_Unwind_Context* frame, void* argument) {
    auto& [known, found] = *static_cast<StackWalk*>(argument);
    Dl_info file{};
    if (::dladdr(reinterpret_cast<void*>(_Unwind_GetIP(frame)), &file) == 0) return _URC_NO_REASON;
    if (known.number_of(culprit_of_file(file.dli_fname)) == 0) return _URC_NO_REASON;
    found = culprit_of_file(file.dli_fname);
    return _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(visit, &walk);
  return walk.found;
}

/// A plugin's own thread passes no guard, nor does one plugin's call of another, so in those cases only the stack tells
/// which plugin runs. The stack may be too broken to walk, so it is not read where the record is certain.
Culprit current_culprit(const CallRecord& record) {
  const Culprit running = raw_syscall(SYS_gettid) == record.process ? record.running() : Culprit{};
  if (!running.framework.empty() && record.plugin_count == 1) return running;
  const Culprit on_stack = culprit_on_stack(record);
  return on_stack.framework.empty() ? running : on_stack;
}

void blame_current(CallRecord& record, std::string_view deed, std::string_view detail = {}) {
  if (const auto [framework, name] = current_culprit(record); !framework.empty())
    record.set_last_words({"the ", framework, " component ", name, deed, detail});
}

/// While it waits, the worker's links stay open, so the head hears the cause before it hears of the death.
void await_keeper(const CallRecord& record) {
  if (record.return_address.view().empty()) return;
  ::kill(record.keeper, CallRecord::signal);
  for (int naps = 0; naps < most_naps && record.crash_state != CallRecord::CrashState::heard; ++naps)
    ::nanosleep(&nap, nullptr);
}

[[noreturn]] void exit_with_last_words(const CallRecord& record) {
  FixedText<2048> message{};
  message.assign({"muster: ", record.cause.view(), "\n  ", remedy_for_plugin, "\n"});
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, message.view().data(), message.view().size());
  ::_exit(status::failure);
}

void blame_for_signal(CallRecord& record, int number) {
  std::array<char, 4> digits{};
  std::to_chars(digits.data(), &digits.back(), number);
  FixedText<128> signal{};
  const SignalName& known = *standard_signal(number);
  signal.assign({digits.data(), " (", known.name, ", ", known.description, ")"});
  blame_current(record, " crashed with signal ", signal.view());
  if (record.crash_state == CallRecord::CrashState::alive) return;
  if (record.keeper != 0) return await_keeper(record);
  // The status must be Muster's own, so a copy of the process takes the signal, and leaves the core.
  const pid_t copy = static_cast<pid_t>(raw_syscall(SYS_clone, SIGCHLD));  // fork() would take the heap's locks
  if (copy == 0) return;
  if (copy > 0) ::waitpid(copy, nullptr, 0);
  exit_with_last_words(record);
}

void on_crash(int number, siginfo_t* about, void* /*context*/) {
  const bool was_sent = about->si_code <= 0;
  CallRecord* record = CallRecord::of_process();
  if (record != nullptr && (!was_sent || about->si_pid == record->process)) blame_for_signal(*record, number);
  (void)std::signal(number, SIG_DFL);
  // Any other fault recurs when the handler returns, at the same address.
  if (was_sent || number == SIGTRAP) (void)::raise(number);
}

/// The abort() that follows does the rest.
void on_terminate() {
  if (CallRecord* record = CallRecord::of_process(); record != nullptr && std::current_exception())
    blame_current(*record, " failed: ", current_exception_text());
  earlier_terminate();
}

void on_exit_call() {
  CallRecord* record = CallRecord::of_process();
  if (record == nullptr) return;
  blame_current(*record, " called exit()");
  if (record->crash_state == CallRecord::CrashState::alive) return;
  if (record->keeper == 0) exit_with_last_words(*record);
  await_keeper(*record);
  ::_exit(status::failure);
}

}  // namespace

void catch_crashes() {
  // A sanitizer may have installed a signal stack already.
  if (stack_t present{}; ::sigaltstack(nullptr, &present) == 0 && (present.ss_flags & SS_DISABLE) != 0) {
    const stack_t spare{.ss_sp = spare_stack.data(), .ss_flags = 0, .ss_size = spare_stack.size()};
    ::sigaltstack(&spare, nullptr);
  }
  struct sigaction action {};
  action.sa_sigaction = on_crash;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int number : crash_signals) {
    if (struct sigaction present{}; ::sigaction(number, nullptr, &present) == 0 && present.sa_handler == SIG_DFL)
      ::sigaction(number, &action, nullptr);
  }
  earlier_terminate = std::set_terminate(on_terminate);
  (void)std::atexit(on_exit_call);
}

}  // namespace muster::mca
