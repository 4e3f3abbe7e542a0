#include "framework/mca/call_record.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <mutex>

#include "framework/mca/crashes.hpp"

namespace muster::mca {

namespace {

// NOLINTBEGIN(*-avoid-non-const-global-variables): neither a signal handler nor a guard is handed the record
std::atomic<CallRecord*> process_record = nullptr;
/// Null until the thread has opened a plugin, and in a forked child.
thread_local CallRecord* thread_record = nullptr;
// NOLINTEND(*-avoid-non-const-global-variables)

}  // namespace

CallRecord& CallRecord::shared() {
  void* memory = ::mmap(nullptr, sizeof(CallRecord), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw os_error("cannot get shared memory");
  // No constructor runs, so the pages that a process without plugins never needs are never touched.
  return *static_cast<CallRecord*>(memory);
}

CallRecord* CallRecord::of_process() {
  CallRecord* record = process_record;
  return record != nullptr && record->process == ::getpid() ? record : nullptr;
}

void CallRecord::add_plugin(Culprit plugin) {
  CallRecord* record = of_process();
  if (record == nullptr) return;
  static std::once_flag once;
  std::call_once(once, [] {
    ::pthread_atfork(nullptr, nullptr, [] { thread_record = nullptr; });
    catch_crashes();
  });
  thread_record = record;
  if (record->number_of(plugin) != 0 || record->plugin_count == record->plugins.size()) return;
  Plugin& entry = record->plugins[record->plugin_count++];
  entry.framework.assign({plugin.framework});
  entry.name.assign({plugin.name});
}

void CallRecord::use(pid_t keeper_process) {
  process = ::getpid();
  keeper = keeper_process;
  process_record = this;
}

std::uint8_t CallRecord::number_of(Culprit culprit) const {
  for (std::uint8_t index = 0; index < plugin_count; ++index) {
    if (plugins[index].name.view() == culprit.name && plugins[index].framework.view() == culprit.framework)
      return index + 1;
  }
  return 0;
}

Culprit CallRecord::running() const {
  const std::uint8_t number = innermost;
  return number == 0 ? Culprit{} : Culprit{plugins[number - 1].framework.view(), plugins[number - 1].name.view()};
}

bool CallRecord::set_last_words(std::initializer_list<std::string_view> words) {
  if (CrashState expected = CrashState::alive; !crash_state.compare_exchange_strong(expected, CrashState::dying))
    return false;
  cause.assign(words);
  crash_state = CrashState::told;
  return true;
}

std::optional<Error> CallRecord::last_words() const {
  if (crash_state < CrashState::told) return std::nullopt;
  return Error(std::string(cause.view()), std::string(remedy_for_plugin));
}

Call::Call(Culprit culprit) : record_(thread_record) {
  if (record_ == nullptr) return;
  const std::uint8_t number = record_->number_of(culprit);
  outer_ = record_->innermost.exchange(number);
  is_outermost_ = number != 0 && record_->calls % 2 == 0;
  if (!is_outermost_) return;
  ++record_->calls;
  if (record_->keeper != 0 && !record_->is_watched.exchange(true)) ::kill(record_->keeper, CallRecord::signal);
}

Call::~Call() {
  // A child that was forked inside the call returns from it too.
  if (record_ == nullptr || record_ != thread_record) return;
  record_->innermost = outer_;
  if (is_outermost_) ++record_->calls;
}

}  // namespace muster::mca
