// Counts the bytes that the head holds for somebody.
#pragma once

#include <memory>
#include <muster/interface.hpp>

namespace muster::head {

class Quota {
 public:
  /// The bytes count until the last copy of their lease is dropped. A lease may outlive the quota.
  using Lease = std::shared_ptr<const void>;

  /// `on_return` is called whenever a lease is dropped.
  explicit Quota(std::size_t limit, Callback on_return = {})
      : limit_(limit), state_(std::make_shared<State>(State{0, std::move(on_return)})) {}

  bool has_room_for(std::size_t bytes) const { return state_->used + bytes <= limit_; }

  /// Succeeds even past the limit.
  Lease take(std::size_t bytes) {
    state_->used += bytes;
    auto give_back = [weak = std::weak_ptr(state_), bytes](const void* /*nothing*/) {
      const auto state = weak.lock();
      if (!state) return;
      state->used -= bytes;
      if (state->on_return) state->on_return();
    };
    return {nullptr, std::move(give_back)};
  }

 private:
  struct State {
    std::size_t used = 0;
    Callback on_return;
  };

  std::size_t limit_;
  std::shared_ptr<State> state_;
};

}  // namespace muster::head
