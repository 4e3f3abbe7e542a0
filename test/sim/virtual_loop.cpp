#include "test/sim/virtual_loop.hpp"

#include <poll.h>

#include <algorithm>
#include <utility>

namespace muster::sim {

/// Whether a loop's tasks may run. It outlives the loop for as long as one of them is queued.
struct Timeline::Gate {
  bool frozen = false;
  bool killed = false;
  std::vector<std::shared_ptr<Task>> overdue;
};

struct Timeline::Task {
  std::shared_ptr<Gate> gate;
  Callback callback;
  pollfd watched{};

  bool live() const { return callback && !gate->killed; }
};

class Timeline::Ticket final : public Interface {
 public:
  explicit Ticket(std::shared_ptr<Task> task) : task_(std::move(task)) {}
  ~Ticket() override { task_->callback = nullptr; }

 private:
  std::shared_ptr<Task> task_;
};

void Timeline::run(Duration patience) {
  run_until([] { return false; }, patience);
}

bool Timeline::run_until(const std::function<bool()>& reached, Duration patience) {
  const Duration deadline = now_ + patience;
  while (!reached())
    if (!run_next(deadline)) return false;
  return true;
}

void Timeline::advance(Duration time) {
  const Duration end = now_ + time;
  run(time);
  now_ = end;
}

void Timeline::schedule(Duration delay, std::shared_ptr<Task> task) {
  constexpr Duration longest = std::chrono::years(50);
  queue_.push({now_ + std::clamp(delay, Duration::zero(), longest), scheduled_++, std::move(task)});
}

bool Timeline::run_next(Duration deadline) {
  while (!queue_.empty() && !queue_.top().task->live()) {
    const auto dead = queue_.top().task;  // destroyed after the pop, since its captures may schedule
    queue_.pop();
  }
  if ((queue_.empty() || queue_.top().time > now_) && run_ready_watch()) return true;
  if (queue_.empty() || queue_.top().time > deadline) return false;

  now_ = queue_.top().time;
  const auto task = queue_.top().task;
  queue_.pop();
  if (task->gate->frozen) {
    task->gate->overdue.push_back(task);
  } else {
    turn_ = task->gate.get();
    std::exchange(task->callback, nullptr)();
  }
  return true;
}

bool Timeline::run_ready_watch() {
  std::erase_if(watches_, [](const auto& watch) { return !watch->live(); });
  const auto ready = std::ranges::find_if(
      watches_, [](const auto& watch) { return !watch->gate->frozen && ::poll(&watch->watched, 1, 0) > 0; });
  if (ready == watches_.end()) return false;
  const Callback callback = (*ready)->callback;
  std::rotate(watches_.begin(), ready + 1, watches_.end());  // so that each gets its turn
  callback();
  return true;
}

VirtualLoop::VirtualLoop(Timeline& timeline) : timeline_(timeline), gate_(std::make_shared<Timeline::Gate>()) {}

VirtualLoop::~VirtualLoop() { VirtualLoop::kill(); }

Handle VirtualLoop::after(Duration delay, Callback callback) {
  auto task = std::make_shared<Timeline::Task>(Timeline::Task{gate_, std::move(callback)});
  timeline_.schedule(delay, task);
  return std::make_unique<Timeline::Ticket>(std::move(task));
}

void VirtualLoop::post_after(Duration delay, Callback callback) {
  timeline_.schedule(delay, std::make_shared<Timeline::Task>(Timeline::Task{gate_, std::move(callback)}));
}

Handle VirtualLoop::when_readable(int descriptor, Callback callback) {
  return watch(descriptor, POLLIN, std::move(callback));
}

Handle VirtualLoop::when_writable(int descriptor, Callback callback) {
  return watch(descriptor, POLLOUT, std::move(callback));
}

Handle VirtualLoop::watch(int descriptor, short events, Callback callback) {
  auto task = std::make_shared<Timeline::Task>(Timeline::Task{gate_, std::move(callback), {descriptor, events, 0}});
  timeline_.watches_.push_back(task);
  return std::make_unique<Timeline::Ticket>(std::move(task));
}

void VirtualLoop::freeze() { gate_->frozen = true; }

void VirtualLoop::thaw() {
  gate_->frozen = false;
  for (auto& task : std::exchange(gate_->overdue, {})) timeline_.schedule({}, std::move(task));
}

void VirtualLoop::kill() {
  gate_->killed = true;
  gate_->overdue.clear();
}

bool VirtualLoop::killed() const { return gate_->killed; }

}  // namespace muster::sim
