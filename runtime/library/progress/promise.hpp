// The state behind a Request.
#pragma once

#include <memory>
#include <optional>

#include "runtime/library/muster/request.hpp"
#include "runtime/library/progress/driver.hpp"

namespace muster::library {

/// A promise may outlive its World.
class Promise : public detail::Pending, public std::enable_shared_from_this<Promise> {
 public:
  explicit Promise(Driver& driver) : driver_(driver), driver_alive_(driver.watch()) {}

  /// Only the first call of fulfil() or fail() counts.
  void fulfil(std::vector<Buffer> parts = {}, Receipt receipt = {});
  void fail(const Error& why);

  bool done() const final { return done_; }
  void advance(bool until_done) final;
  bool cancel() override { return false; }
  void then(std::function<void(const Pending&)> callback) final;
  void abandon() noexcept override;
  const std::vector<Buffer>& parts() const final;
  Receipt receipt() const final;
  std::uint32_t fragments_done() const override { return 0; }

 protected:
  Driver& driver() const { return driver_; }
  bool has_callback() const { return callback_ != nullptr; }

 private:
  void report();

  Driver& driver_;
  Lifetime::Watch driver_alive_;
  bool done_ = false;
  std::optional<Error> error_;
  std::vector<Buffer> parts_;
  Receipt receipt_;
  std::function<void(const Pending&)> callback_;
};

inline Error cancelled_error() { return Error("the request was cancelled"); }

/// Lends bytes to a link. `on_return` is called when the link drops the buffer, perhaps from inside any of the link's
/// members.
inline Buffer lend(BytesView bytes, Callback on_return) {
  return {std::shared_ptr<const void>(nullptr, [on_return = std::move(on_return)](const void*) { on_return(); }),
          bytes};
}

}  // namespace muster::library
