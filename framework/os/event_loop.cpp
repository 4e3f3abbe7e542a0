#include "framework/os/event_loop.hpp"

#include <event2/event.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include <csignal>
#include <map>
#include <muster/descriptor.hpp>
#include <mutex>
#include <vector>

namespace muster {

namespace {

using Base = std::unique_ptr<event_base, decltype(&event_base_free)>;

Base make_base() {
  const std::unique_ptr<event_config, decltype(&event_config_free)> config(event_config_new(), event_config_free);
  event_config_set_flag(config.get(),
                        EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV | EVENT_BASE_FLAG_NO_CACHE_TIME);
  Base base(event_base_new_with_config(config.get()), event_base_free);
  if (!base) throw os_error("cannot create the event loop");
  return base;
}

/// Runs an action when it is dropped.
class Cancellation final : public Interface {
 public:
  explicit Cancellation(Callback cancel) : cancel_(std::move(cancel)) {}
  ~Cancellation() override { cancel_(); }

 private:
  Callback cancel_;
};

}  // namespace

struct EventLoop::State {
  Base base = make_base();
  std::exception_ptr escaped;
  bool stopped = false;
  /// A descriptor's callback is running.
  bool is_serving_descriptor = false;

  Descriptor doorbell{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  Handle doorbell_watch;
  std::mutex posted_lock;
  std::vector<Callback> posted;

  Descriptor signals;
  Handle signal_watch;
  std::map<int, Callback> signal_handlers;

  void dispatch(int flags) {
    event_base_loop(base.get(), flags);
    if (escaped) std::rethrow_exception(std::exchange(escaped, nullptr));
  }

  void run_posted() {
    eventfd_t rings = 0;
    eventfd_read(doorbell.get(), &rings);
    std::vector<Callback> batch;
    {
      const std::lock_guard lock(posted_lock);
      batch.swap(posted);
    }
    for (auto& callback : batch) callback();
  }

  void deliver_signal() {
    signalfd_siginfo info{};
    if (::read(signals.get(), &info, sizeof info) != sizeof info) return;
    auto handler = signal_handlers.find(static_cast<int>(info.ssi_signo));
    if (handler != signal_handlers.end()) Callback(handler->second)();
  }
};

class EventLoop::Event final : public Interface {
 public:
  Event(State& state, int descriptor, short kind, Callback callback)
      : state_(state),
        callback_(std::make_shared<Callback>(std::move(callback))),
        event_(event_new(state.base.get(), descriptor, kind, fire, this), event_free) {
    if (!event_) throw std::bad_alloc();
  }

  void arm(const timeval* delay) {
    if (event_add(event_.get(), delay) != 0) throw os_error("cannot watch a descriptor");
  }

  void fire_in_this_turn() { event_active(event_.get(), EV_TIMEOUT, 0); }

 private:
  static void fire(evutil_socket_t descriptor, short /*kind*/, void* self) {
    // The callback may drop this event, so nothing of it is used afterwards.
    State& state = static_cast<Event*>(self)->state_;
    const auto callback = static_cast<Event*>(self)->callback_;
    state.is_serving_descriptor = descriptor >= 0;
    try {
      (*callback)();
    } catch (...) {
      state.escaped = std::current_exception();
      event_base_loopbreak(state.base.get());
    }
    state.is_serving_descriptor = false;
  }

  State& state_;
  std::shared_ptr<Callback> callback_;
  std::unique_ptr<event, decltype(&event_free)> event_;
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {
  if (!state_->doorbell) throw os_error("cannot create the event loop");
  state_->doorbell_watch = when_readable(state_->doorbell.get(), [this] { state_->run_posted(); });
}

EventLoop::~EventLoop() = default;

Duration EventLoop::now() const {
  return std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now().time_since_epoch());
}

Handle EventLoop::after(Duration delay, Callback callback) {
  constexpr std::int64_t million = 1'000'000;
  constexpr Duration longest = std::chrono::years(50);
  const auto microseconds = std::clamp(delay, Duration::zero(), longest).count();
  const timeval time{microseconds / million, microseconds % million};
  auto timer = std::make_unique<Event>(*state_, -1, 0, std::move(callback));
  // A timer without delay that a descriptor's callback sets fires in the same turn, which saves a poll. If a timer's
  // callback sets it, it waits for the next poll, so that a chain of timers cannot starve the descriptors.
  if (microseconds == 0 && state_->is_serving_descriptor) {
    timer->fire_in_this_turn();
  } else {
    timer->arm(&time);
  }
  return timer;
}

Handle EventLoop::when_readable(int descriptor, Callback callback) {
  auto watch = std::make_unique<Event>(*state_, descriptor, EV_READ | EV_PERSIST, std::move(callback));
  watch->arm(nullptr);
  return watch;
}

Handle EventLoop::when_writable(int descriptor, Callback callback) {
  auto watch = std::make_unique<Event>(*state_, descriptor, EV_WRITE | EV_PERSIST, std::move(callback));
  watch->arm(nullptr);
  return watch;
}

void EventLoop::post(Callback callback) {
  const std::lock_guard lock(state_->posted_lock);
  if (state_->posted.empty()) eventfd_write(state_->doorbell.get(), 1);
  state_->posted.push_back(std::move(callback));
}

Handle EventLoop::when_signalled(int number, Callback callback) {
  State& state = *state_;
  state.signal_handlers[number] = std::move(callback);
  sigset_t watched;
  sigemptyset(&watched);
  for (const auto& handler : state.signal_handlers) sigaddset(&watched, handler.first);
  pthread_sigmask(SIG_BLOCK, &watched, nullptr);
  // An inherited SIG_IGN would make the kernel reap children unseen.
  (void)std::signal(number, SIG_DFL);

  const int descriptor = signalfd(state.signals.get(), &watched, SFD_CLOEXEC | SFD_NONBLOCK);
  if (descriptor < 0) throw os_error("cannot watch signals");
  if (!state.signals) {
    state.signals = Descriptor(descriptor);
    state.signal_watch = when_readable(descriptor, [&state] { state.deliver_signal(); });
  }
  return std::make_unique<Cancellation>([&state, number] { state.signal_handlers.erase(number); });
}

void EventLoop::run() {
  while (!state_->stopped) state_->dispatch(0);
  state_->stopped = false;
}

void EventLoop::turn(bool wait) { state_->dispatch(wait ? EVLOOP_ONCE : EVLOOP_ONCE | EVLOOP_NONBLOCK); }

void EventLoop::stop() {
  state_->stopped = true;
  event_base_loopbreak(state_->base.get());
}

}  // namespace muster
