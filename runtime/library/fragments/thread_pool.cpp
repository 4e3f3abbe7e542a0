#include "runtime/library/fragments/thread_pool.hpp"

namespace muster::library {

namespace {

using Clock = std::chrono::steady_clock;

/// Short fragments are reported in batches of this much work, since waking the loop costs more than they do.
constexpr auto batch_time = std::chrono::milliseconds(1);
/// A fragment that logs waits while this much of the log has not been taken by the loop.
constexpr std::size_t most_logged_bytes = std::size_t{1} << 20;

}  // namespace

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::exception& error) {
    return Error(error.what());
  } catch (...) {
    return Error("something was thrown that is no std::exception");
  }
}

ThreadPool::ThreadPool(Loop& loop, Rank rank, std::string host, std::uint32_t threads,
                       std::function<void(std::vector<Output>)> on_outputs)
    : loop_(loop), rank_(rank), host_(std::move(host)), wanted_threads_(threads), on_outputs_(std::move(on_outputs)) {}

void ThreadPool::add(Task task) {
  while (threads_.size() < wanted_threads_) threads_.emplace_back([this] { work(); });
  const bool several = task.fragments.end - task.fragments.first > 1;
  {
    const std::lock_guard hold(lock_);
    tasks_.push_back(std::move(task));
  }
  if (several) {
    has_tasks_.notify_all();
  } else {
    has_tasks_.notify_one();
  }
}

std::size_t ThreadPool::cancel(ExecutionState& execution) {
  execution.cancelled = true;
  std::size_t dropped = 0;
  const std::lock_guard hold(lock_);
  std::erase_if(tasks_, [&](const Task& task) {
    if (task.execution.get() == &execution) dropped += task.fragments.end - task.fragments.first;
    return task.execution.get() == &execution;
  });
  return dropped;
}

void ThreadPool::stop() {
  {
    const std::lock_guard hold(lock_);
    stopping_ = true;
  }
  has_tasks_.notify_all();
  has_room_.notify_all();
  for (std::thread& thread : std::exchange(threads_, {})) thread.join();
}

void ThreadPool::work() {
  std::shared_ptr<ExecutionState> execution;
  const FragmentView::Place place{rank_, host_, [&](LogLine line) { log({execution, 0, {}, std::move(line)}); }};
  for (std::unique_lock hold(lock_); !stopping_;) {
    if (tasks_.empty()) {
      wake_loop();
      has_tasks_.wait(hold);
      continue;
    }
    Task task = tasks_.front();
    if (++tasks_.front().fragments.first == task.fragments.end) tasks_.pop_front();
    hold.unlock();
    execution = task.execution;
    Output output = compute(std::move(task), place);
    execution.reset();  // so that the job is destroyed on the loop's thread

    hold.lock();
    unreported_ += output.busy;
    const bool urgent =
        unreported_ >= batch_time || std::holds_alternative<Error>(output.content) || output.execution->cancelled;
    outputs_.push_back(std::move(output));
    if (urgent) wake_loop();
  }
}

ThreadPool::Output ThreadPool::compute(Task task, const FragmentView::Place& place) const {
  const auto began = Clock::now();
  Output output{std::move(task.execution), task.fragments.first};
  try {
    detail::Work& work = *output.execution->work.value();
    if (output.execution->client == rank_) {
      output.content = work.compute_here(FragmentView(*output.execution, output.index, task.buffer, place));
    } else {
      Bytes buffer(task.target.size, '\0');
      Bytes value = work.compute_encoded(FragmentView(*output.execution, output.index, buffer, place));
      check_size(value.size(), "the result");
      output.content = Encoded{std::move(value), Buffer(std::move(buffer)), std::move(task.target.region)};
    }
  } catch (...) {
    output.content = current_error();
  }
  output.busy = Clock::now() - began;
  return output;
}

void ThreadPool::log(Output line) {
  std::unique_lock hold(lock_);
  has_room_.wait(hold, [this] { return logged_bytes_ < most_logged_bytes || stopping_; });
  if (stopping_) return;
  logged_bytes_ += sizeof line + std::get<LogLine>(line.content).text.size();
  outputs_.push_back(std::move(line));
  wake_loop();
}

/// With the lock held.
void ThreadPool::wake_loop() {
  if (!outputs_.empty() && !std::exchange(is_wake_posted_, true)) loop_.post([this] { collect(); });
}

void ThreadPool::collect() {
  std::vector<Output> outputs;
  {
    const std::lock_guard hold(lock_);
    outputs.swap(outputs_);
    unreported_ = {};
    logged_bytes_ = 0;
    is_wake_posted_ = false;
  }
  has_room_.notify_all();
  on_outputs_(std::move(outputs));
}

}  // namespace muster::library
