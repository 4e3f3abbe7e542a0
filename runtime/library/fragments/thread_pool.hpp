// The threads that compute fragments. This is the only place where the library's state meets another thread.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "runtime/library/fragments/execution_state.hpp"

namespace muster::library {

/// The exception that is being handled, whatever its type.
Error current_error();

class ThreadPool {
 public:
  struct Task {
    std::shared_ptr<ExecutionState> execution;
    IdSet::Range fragments{};
    /// For a single fragment: its buffer, if the client is this rank, and otherwise the buffer's size and region.
    std::span<char> buffer;
    ResultTarget target;
  };

  /// A result for another rank.
  struct Encoded {
    Bytes value;
    Buffer buffer;
    Bytes region;
  };

  struct Output {
    std::shared_ptr<ExecutionState> execution;
    std::uint32_t index = 0;
    std::chrono::nanoseconds busy{};
    std::variant<detail::Work::Combine, Encoded, Error, LogLine> content;
  };

  /// The threads start with the first task. The handler is called from the loop.
  ThreadPool(Loop& loop, Rank rank, std::string host, std::uint32_t threads,
             std::function<void(std::vector<Output>)> on_outputs);
  ~ThreadPool() { stop(); }

  std::uint32_t threads() const { return wanted_threads_; }
  void add(Task task);
  /// Cancels the execution, and returns how many of its fragments had not begun. The others still give an output.
  std::size_t cancel(ExecutionState& execution);
  /// Waits for the fragments that have begun.
  void stop();

 private:
  void work();
  Output compute(Task task, const FragmentView::Place& place) const;
  void log(Output line);
  void wake_loop();
  void collect();

  Loop& loop_;
  const Rank rank_;
  const std::string host_;
  const std::uint32_t wanted_threads_;
  std::function<void(std::vector<Output>)> on_outputs_;
  std::vector<std::thread> threads_;

  std::mutex lock_;
  std::condition_variable has_tasks_;
  std::condition_variable has_room_;
  std::deque<Task> tasks_;
  std::vector<Output> outputs_;
  std::chrono::nanoseconds unreported_{};
  std::size_t logged_bytes_ = 0;
  bool is_wake_posted_ = false;
  bool stopping_ = false;
};

}  // namespace muster::library
