#include "runtime/library/fragments/pool.hpp"

namespace muster::library {

namespace {

using Clock = std::chrono::steady_clock;

/// Short fragments are reported in batches of this much work, since waking the loop costs more than they do.
constexpr auto batch_time = std::chrono::milliseconds(1);
/// A fragment that logs more than this before the loop has taken it waits.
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

Pool::Pool(Loop& loop, Rank rank, std::string host, std::uint32_t threads,
           std::function<void(std::vector<Output>)> on_outputs)
    : loop_(loop), rank_(rank), host_(std::move(host)), wanted_threads_(threads), on_outputs_(std::move(on_outputs)) {}

void Pool::add(Task task) {
  while (threads_.size() < wanted_threads_) threads_.emplace_back([this] { work(); });
  const bool several = task.fragments.end - task.fragments.first > 1;
  {
    const std::lock_guard hold(lock_);
    tasks_.push_back(std::move(task));
  }
  several ? has_tasks_.notify_all() : has_tasks_.notify_one();
}

std::size_t Pool::cancel(Session& session) {
  session.cancelled = true;
  std::size_t dropped = 0;
  const std::lock_guard hold(lock_);
  std::erase_if(tasks_, [&](const Task& task) {
    if (task.session.get() == &session) dropped += task.fragments.end - task.fragments.first;
    return task.session.get() == &session;
  });
  return dropped;
}

void Pool::stop() {
  {
    const std::lock_guard hold(lock_);
    stopping_ = true;
  }
  has_tasks_.notify_all();
  has_room_.notify_all();
  for (std::thread& thread : std::exchange(threads_, {})) thread.join();
}

void Pool::work() {
  std::shared_ptr<Session> session;
  const FragmentView::Place place{rank_, host_, [&](LogLine line) { log({session, 0, {}, std::move(line)}); }};
  for (std::unique_lock hold(lock_); !stopping_;) {
    if (tasks_.empty()) {
      ring();
      has_tasks_.wait(hold);
      continue;
    }
    Task task = tasks_.front();
    if (++tasks_.front().fragments.first == task.fragments.end) tasks_.pop_front();
    hold.unlock();
    session = task.session;
    Output output = compute(std::move(task), place);
    session.reset();  // so that the job is destroyed on the loop's thread

    hold.lock();
    unreported_ += output.busy;
    const bool urgent =
        unreported_ >= batch_time || std::holds_alternative<Error>(output.content) || output.session->cancelled;
    outputs_.push_back(std::move(output));
    if (urgent) ring();
  }
}

Pool::Output Pool::compute(Task task, const FragmentView::Place& place) const {
  const auto began = Clock::now();
  Output output{std::move(task.session), task.fragments.first};
  try {
    detail::Work& work = *output.session->work.value();
    if (output.session->client == rank_) {
      output.content = work.compute_here(FragmentView(*output.session, output.index, task.buffer, place));
    } else {
      Bytes buffer(task.target.size, '\0');
      Bytes value = work.compute_encoded(FragmentView(*output.session, output.index, buffer, place));
      check_size(value.size(), "the result");
      output.content = Encoded{std::move(value), Buffer(std::move(buffer)), std::move(task.target.region)};
    }
  } catch (...) {
    output.content = current_error();
  }
  output.busy = Clock::now() - began;
  return output;
}

void Pool::log(Output line) {
  std::unique_lock hold(lock_);
  has_room_.wait(hold, [this] { return logged_bytes_ < most_logged_bytes || stopping_; });
  if (stopping_) return;
  logged_bytes_ += sizeof line + std::get<LogLine>(line.content).text.size();
  outputs_.push_back(std::move(line));
  ring();
}

/// With the lock held.
void Pool::ring() {
  if (!outputs_.empty() && !std::exchange(rung_, true)) loop_.post([this] { collect(); });
}

void Pool::collect() {
  std::vector<Output> outputs;
  {
    const std::lock_guard hold(lock_);
    outputs.swap(outputs_);
    unreported_ = {};
    logged_bytes_ = 0;
    rung_ = false;
  }
  has_room_.notify_all();
  on_outputs_(std::move(outputs));
}

}  // namespace muster::library
