// Virtual time. Any number of loops share one timeline and one thread, and the same calls give the same run.
#pragma once

#include <cstdint>
#include <memory>
#include <muster/loop.hpp>
#include <queue>
#include <vector>

namespace muster::sim {

class VirtualLoop;

/// Callbacks run in the order of their times, and at one time in the order in which they were asked for. An exception
/// from one comes out of the call that ran it.
class Timeline {
 public:
  Duration now() const { return now_; }
  /// Runs until nothing is left to do, or `patience` has passed.
  void run(Duration patience = std::chrono::hours(24));
  /// The same, but stops as soon as `reached` holds. Returns whether it does.
  bool run_until(const std::function<bool()>& reached, Duration patience = std::chrono::hours(24));
  /// Runs what is due within that time, and moves the clock to its end.
  void advance(Duration time);

 private:
  friend class VirtualLoop;
  struct Task;
  struct Gate;
  class Ticket;
  struct Entry {
    Duration time;
    std::uint64_t order;
    std::shared_ptr<Task> task;
    bool operator<(const Entry& other) const { return time != other.time ? time > other.time : order > other.order; }
  };

  void schedule(Duration delay, std::shared_ptr<Task> task);
  bool run_next(Duration deadline);
  bool run_ready_watch();

  Duration now_{};
  std::uint64_t scheduled_ = 0;
  const Gate* turn_ = nullptr;
  std::priority_queue<Entry> queue_;
  std::vector<std::shared_ptr<Task>> watches_;
};

/// One process's loop. Real descriptors may be watched: they are polled before time moves on.
class VirtualLoop : public Loop {
 public:
  explicit VirtualLoop(Timeline& timeline);
  ~VirtualLoop() override;

  Duration now() const override { return timeline_.now(); }
  Handle after(Duration delay, Callback callback) override;
  Handle when_readable(int descriptor, Callback callback) override;
  Handle when_writable(int descriptor, Callback callback) override;
  /// For this thread only.
  void post(Callback callback) override { post_after({}, std::move(callback)); }
  /// A timer that nobody has to hold.
  void post_after(Duration delay, Callback callback);

  /// As SIGSTOP and SIGCONT: what falls due in between runs afterwards, in order.
  void freeze();
  void thaw();
  /// No callback runs ever again.
  virtual void kill();
  bool killed() const;
  /// Whether the callback that runs, or that ran last, is this loop's.
  bool has_the_turn() const { return timeline_.turn_ == gate_.get(); }

 private:
  Handle watch(int descriptor, short events, Callback callback);

  Timeline& timeline_;
  std::shared_ptr<Timeline::Gate> gate_;
};

}  // namespace muster::sim
