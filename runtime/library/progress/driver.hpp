// Runs the loop on the application's thread, and the application's callbacks between its turns.
#pragma once

#include <deque>
#include <muster/loop.hpp>

#include "framework/toolbox/lifetime.hpp"

namespace muster::library {

/// No callback runs inside the loop, so a callback may itself wait.
class Driver {
 public:
  /// `turn` runs one turn of the loop. With `wait`, it first waits until something is ready.
  Driver(Loop& loop, std::function<void(bool wait)> turn, Duration spin)
      : loop_(loop), turn_(std::move(turn)), spin_(spin) {}

  Loop& loop() { return loop_; }
  Lifetime::Watch watch() const { return lifetime_.watch(); }

  void defer(Callback callback) { deferred_.push_back(std::move(callback)); }
  bool has_deferred() const { return !deferred_.empty(); }

  void progress(Duration patience);
  void wait_until(const std::function<bool()>& condition);
  /// For destructors: runs none of the application's callbacks.
  void wait_quietly_until(const std::function<bool()>& condition);

 private:
  void run_deferred();

  Loop& loop_;
  std::function<void(bool)> turn_;
  Duration spin_;
  std::deque<Callback> deferred_;
  Lifetime lifetime_;
};

}  // namespace muster::library
