// libmuster: an operation that is under way. Programs include <muster/world.hpp>.
#pragma once

#include <cstdint>
#include <muster/bytes.hpp>
#include <muster/error.hpp>
#include <muster/interface.hpp>
#include <utility>
#include <vector>

namespace muster {

using Rank = std::uint32_t;
using Tag = std::uint32_t;

/// What a receive has taken.
struct Receipt {
  Rank from = 0;
  Tag tag = 0;
  std::size_t size = 0;
};

namespace detail {

/// The library's side of a Request. Programs call it by its vtable, so a release may only add at the end.
class Pending : public Interface {
 public:
  virtual bool done() const = 0;
  virtual void advance(bool until_done) = 0;
  virtual bool cancel() = 0;
  virtual void then(std::function<void(const Pending&)> callback) = 0;
  virtual void abandon() noexcept = 0;
  /// These two throw if the operation has failed.
  virtual const std::vector<Buffer>& parts() const = 0;
  virtual Receipt receipt() const = 0;
  virtual std::uint32_t fragments_done() const = 0;
};

inline std::monostate read_nothing(const Pending& pending) {
  pending.parts();
  return {};
}

}  // namespace detail

/// Dropping a request that has no callback cancels it, if it can be cancelled. Otherwise it goes on. One that was moved
/// from may only be dropped or assigned to.
template <class Value = std::monostate>
class [[nodiscard]] Request {
 public:
  /// The World makes requests.
  Request(std::shared_ptr<detail::Pending> pending, Value (*read)(const detail::Pending&))
      : pending_(std::move(pending)), read_(read) {}
  Request(Request&&) noexcept = default;
  Request& operator=(Request other) noexcept {
    std::swap(pending_, other.pending_);
    std::swap(read_, other.read_);
    return *this;
  }
  ~Request() {
    if (pending_) pending_->abandon();
  }

  /// Whether it has completed, well or badly. Makes no progress.
  bool done() const { return pending_->done(); }
  /// Makes progress once, and returns done().
  bool test() {
    pending_->advance(false);
    return done();
  }
  /// Makes progress until it has completed. Throws its Error if it has failed.
  Value wait() {
    pending_->advance(true);
    return read_(*pending_);
  }
  /// Returns whether the request could still be cancelled; it then fails. Sends and collectives cannot be cancelled.
  bool cancel() { return pending_->cancel(); }

  /// Calls back once it has completed, inside progress() or a wait. What the callback throws comes out there.
  /// A request has one callback: a second replaces the first.
  void then(std::function<void(Result<Value>)> callback) {
    pending_->then([read = read_, callback = std::move(callback)](const detail::Pending& pending) {
      callback([&]() -> Result<Value> {
        try {
          return read(pending);
        } catch (const Error& why) {
          return why;
        }
      }());
    });
  }

 protected:
  const detail::Pending& pending() const { return *pending_; }

 private:
  std::shared_ptr<detail::Pending> pending_;
  Value (*read_)(const detail::Pending&);
};

}  // namespace muster
