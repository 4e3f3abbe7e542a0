// The threads that compute fragments. This is the only place where the library's state meets another thread.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "runtime/library/fragments/session.hpp"

namespace muster::library {

/// The exception that is being handled, whatever its type.
Error current_error();

class Pool {
 public:
  struct Task {
    std::shared_ptr<Session> session;
    IdSet::Range fragments{};
    /// For a single fragment: its buffer, if the client is this rank, and otherwise the buffer's size and region.
    std::span<char> buffer;
    Target target;
  };

  /// A result for another rank.
  struct Encoded {
    Bytes value;
    Buffer buffer;
    Bytes region;
  };

  struct Output {
    std::shared_ptr<Session> session;
    std::uint32_t index = 0;
    std::chrono::nanoseconds busy{};
    std::variant<detail::Work::Combine, Encoded, Error, LogLine> content;
  };

  /// The threads start with the first task. The handler is called from the loop.
  Pool(Loop& loop, Rank rank, std::string host, std::uint32_t threads,
       std::function<void(std::vector<Output>)> on_outputs);
  ~Pool() { stop(); }

  std::uint32_t threads() const { return wanted_threads_; }
  void add(Task task);
  /// Cancels the session, and returns how many of its fragments had not begun. The others still give an output.
  std::size_t cancel(Session& session);
  /// Waits for the fragments that have begun.
  void stop();

 private:
  void work();
  Output compute(Task task, const FragmentView::Place& place) const;
  void log(Output line);
  void ring();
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
  bool rung_ = false;
  bool stopping_ = false;
};

}  // namespace muster::library
