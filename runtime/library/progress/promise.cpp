#include "runtime/library/progress/promise.hpp"

namespace muster::library {

void Promise::fulfil(std::vector<Buffer> parts, Receipt receipt) {
  if (std::exchange(done_, true)) return;
  parts_ = std::move(parts);
  receipt_ = receipt;
  report();
}

void Promise::fail(const Error& why) {
  if (std::exchange(done_, true)) return;
  error_ = why;
  report();
}

void Promise::advance(bool until_done) {
  if (done_) return;
  if (driver_alive_.expired()) return fail(usage_error("the request has outlived its World"));
  if (until_done) return driver_.wait_until([this] { return done_; });
  driver_.progress({});
}

void Promise::then(std::function<void(const Pending&)> callback) {
  callback_ = std::move(callback);
  if (done_) report();
}

void Promise::abandon() noexcept {
  if (!done_ && !callback_) cancel();
}

const std::vector<Buffer>& Promise::parts() const {
  if (error_) throw Error(*error_);
  return parts_;
}

Receipt Promise::receipt() const {
  if (error_) throw Error(*error_);
  return receipt_;
}

void Promise::report() {
  if (!callback_ || driver_alive_.expired()) return;
  driver_.defer([self = shared_from_this(), callback = std::exchange(callback_, nullptr)] { callback(*self); });
}

}  // namespace muster::library
