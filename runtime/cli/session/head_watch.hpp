// Finds a head that is stuck when it should act.
//
// The head enforces --timeout and carries out Ctrl-C, and may take long to do so for good reasons, such as a slow
// reader. So the client gives up only on a head that is both overdue and silent. Silence is counted in timer ticks, so
// a client that was itself stopped accuses nobody.
#pragma once

#include <map>
#include <muster/loop.hpp>
#include <optional>

#include "runtime/protocol/client.hpp"

namespace muster::cli {

class HeadWatch {
 public:
  static constexpr Duration usual_patience = std::chrono::seconds(4);

  struct Handlers {
    /// Asks the head's loop for a sign of life, which leads to heard().
    Callback probe;
    /// Called once, with the reason why the head was due.
    std::function<void(const Error& why)> on_stuck;
  };

  HeadWatch(Loop& loop, Handlers handlers) : loop_(loop), handlers_(std::move(handlers)) {}

  /// These two track the jobs' time limits. As in the head, time in the queue does not count.
  void sent(const protocol::client::Request& request);
  void received(const protocol::client::Event& event);
  /// The time limit for whatever the head does before it has a job.
  void limit_start(Duration limit);
  /// Makes the head overdue after `delay`, whatever its jobs do. If it is then silent for `patience`, it is stuck.
  void expect(const Error& why, Duration delay, Duration patience = usual_patience);
  void heard() { silence_ = {}; }
  void stop();

  /// The time limit of the job that ended last; 0 for none.
  Duration last_limit() const { return between_jobs_.limit; }

 private:
  struct Clock {
    /// 0 for none.
    Duration limit{};
    /// Nothing while the job is queued.
    std::optional<Duration> since;
    bool job_has_started = false;
  };
  struct Deadline {
    Error why;
    Duration due;
    Duration patience = usual_patience;
  };

  std::optional<Deadline> overdue() const;
  void keep_ticking();
  void tick();

  Loop& loop_;
  Handlers handlers_;
  std::map<protocol::client::Ticket, Clock> jobs_;
  /// Counts while the head has no job: it can be stuck in starting or stopping too.
  Clock between_jobs_;
  std::optional<Deadline> deadline_;
  Duration silence_{};
  bool stopped_ = false;
  Handle next_tick_;
};

}  // namespace muster::cli
