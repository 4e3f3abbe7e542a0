// One execution, at its client: gives out the fragments and takes each result in once.
#pragma once

#include <deque>
#include <map>

#include "runtime/library/fragments/schedule.hpp"
#include "runtime/library/fragments/thread_pool.hpp"
#include "runtime/library/messaging/peers.hpp"
#include "runtime/library/progress/promise.hpp"

namespace muster::library {

/// What all of a rank's executions use.
struct DispatchServices {
  Driver& driver;
  Peers& peers;
  Directory& directory;
  ThreadPool& pool;
  std::function<void(const std::string& line)> print;
  Duration answer_timeout;
  /// How many OpenExecution messages each rank has yet to answer.
  std::map<Rank, std::uint32_t> unanswered;
  std::function<void(ExecutionId)> on_ended;
};

/// What arrives from the loop is queued as actions. They run between the loop's turns, since they call the job's own
/// code. Winding down calls none of that code, so a destructor can wait for it.
class Dispatcher final : public Promise {
 public:
  Dispatcher(DispatchServices& services, ExecutionId id, std::unique_ptr<detail::Work> work, std::uint32_t count,
             Schedule schedule);

  void begin();
  void arrive(Rank from, Report report, const Buffer& payload);
  void arrive(ThreadPool::Output output);
  void peer_lost(Rank rank);
  /// Completes the request. Call it from outside only once the links and the threads are gone.
  void finish();

  bool cancel() override;
  void abandon() noexcept override;
  std::uint32_t fragments_done() const override { return combined_; }

 private:
  /// A result buffer that is open to a worker. Its data and the fragment's value arrive in either order.
  struct ExposedBuffer {
    std::unique_ptr<Region> region;
    bool is_filled = false;
    std::optional<Buffer> value;
  };

  /// This rank, or one that has been sent the job.
  struct Assignee {
    Window window;  // empty until the rank has accepted
    IdSet outstanding;
    std::map<std::uint32_t, ExposedBuffer> exposed_buffers;
    bool stopped = false;
  };

  // Giving out: dispatcher.cpp.
  void queue(Callback action);
  void step();
  void open_on_all_ranks();
  void place_ahead();
  void place(std::uint32_t index);
  Rank rank_on_host(std::uint32_t index) const;
  void ensure_assignee(Rank rank);
  void refill(Rank rank, Assignee& assignee);
  void give_here(const IdSet& fragments);
  void give_there(Rank rank, Assignee& assignee, const IdSet& fragments);
  std::vector<std::uint32_t> take_buffered(IdSet& fragments);
  void reassign_from(Rank rank);

  // Taking in and winding down: dispatcher_results.cpp.
  void take_results(Rank from, const Results& results, const Buffer& payload);
  void combine_if_complete(Rank from, std::uint32_t index);
  void combine(Rank from, std::uint32_t index, const detail::Work::Combine& action);
  void combine(Rank from, std::uint32_t index, const Buffer& value);
  void print(Rank from, const LogLine& line) const;
  Error at_fragment(const Error& why, Rank rank, std::uint32_t index) const;
  void end(Result<> outcome);
  void finish_when_quiet();
  bool is_quiet() const;

  detail::Work& work() const { return *execution_->work.value(); }

  DispatchServices& services_;
  const Rank self_;
  const Schedule schedule_;
  std::shared_ptr<ExecutionState> execution_;
  std::optional<Buffer> data_;

  Backlog backlog_;
  std::uint32_t placed_ = 0;
  std::uint32_t combined_ = 0;
  std::map<Rank, Assignee> assignees_;
  std::map<std::uint32_t, std::span<char>> buffers_;
  bool has_buffers_ = false;
  std::size_t in_pool_ = 0;

  std::deque<Callback> actions_;
  bool step_due_ = false;
  std::optional<Result<>> outcome_;
  Handle answer_timer_;
  Handle finishing_;
};

}  // namespace muster::library
