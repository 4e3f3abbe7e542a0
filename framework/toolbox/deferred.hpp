// Runs actions in order, once their caller has returned to the loop.
#pragma once

#include <muster/loop.hpp>
#include <utility>
#include <vector>

namespace muster {

/// Dropping a Deferred cancels the actions that have not run. An action must not drop its own Deferred.
class Deferred {
 public:
  explicit Deferred(Loop& loop) : loop_(loop) {}

  void add(Callback action) {
    if (actions_.empty()) timer_ = loop_.after({}, [this] { run(); });
    actions_.push_back(std::move(action));
  }

 private:
  void run() {
    for (auto& action : std::exchange(actions_, {})) action();
  }

  Loop& loop_;
  std::vector<Callback> actions_;
  Handle timer_;
};

}  // namespace muster
