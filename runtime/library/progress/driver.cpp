#include "runtime/library/progress/driver.hpp"

namespace muster::library {

void Driver::progress(Duration patience) {
  const bool waits = patience > Duration::zero() && deferred_.empty();
  {
    const Handle alarm = waits ? loop_.after(patience, [] {}) : nullptr;
    turn_(waits);
  }
  run_deferred();
}

void Driver::wait_until(const std::function<bool()>& condition) {
  const Duration spin_until = spin_ > Duration::zero() ? loop_.now() + spin_ : Duration::min();
  while (!condition()) {
    turn_(deferred_.empty() && loop_.now() >= spin_until);
    run_deferred();
  }
}

void Driver::wait_quietly_until(const std::function<bool()>& condition) {
  while (!condition()) turn_(true);
}

void Driver::run_deferred() {
  // Only those that are there now, so that callbacks which cause callbacks do not starve the loop.
  for (std::size_t count = deferred_.size(); count > 0 && !deferred_.empty(); --count) {
    const Callback callback = std::move(deferred_.front());
    deferred_.pop_front();
    callback();
  }
}

}  // namespace muster::library
