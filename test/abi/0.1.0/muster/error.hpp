// The one error type. Throw it in straight-line code; hand it to callbacks inside a Result.
#pragma once

#include <cerrno>
#include <exception>
#include <muster/text.hpp>
#include <string>
#include <system_error>
#include <utility>
#include <variant>

namespace muster {

/// The exit statuses that are Muster's own.
namespace status {
inline constexpr int left_early = 1;
inline constexpr int usage = 2;
inline constexpr int timeout = 124;
inline constexpr int failure = 125;
inline constexpr int cannot_execute = 126;
inline constexpr int not_found = 127;
inline constexpr int signalled = 128;  ///< plus the signal's number
}  // namespace status

/// What went wrong, where, what to do about it, and the exit status that it leads to. Cause and remedy are phrases, in
/// lower case and without a full stop.
class Error : public std::exception {
 public:
  Error() = default;
  explicit Error(std::string cause, std::string remedy = {}, int exit_status = status::failure)
      : cause_(std::move(cause)), remedy_(std::move(remedy)), what_(cause_), status_(exit_status) {}

  /// The same error at a place, such as "hosts.txt:3" or "rank 2 on n1". Places nest, outermost first.
  [[nodiscard]] Error at(const std::string& place) const {
    Error placed = *this;
    if (!place.empty()) {
      placed.place_ = place_.empty() ? place : concat(place, ": ", place_);
      placed.what_ = concat(placed.place_, ": ", cause_);
    }
    return placed;
  }

  const std::string& cause() const { return cause_; }
  const std::string& place() const { return place_; }
  const std::string& remedy() const { return remedy_; }
  int status() const { return status_; }
  /// "PLACE: CAUSE".
  const char* what() const noexcept override { return what_.c_str(); }

 private:
  std::string cause_;
  std::string place_;
  std::string remedy_;
  std::string what_;
  int status_ = status::failure;
};

/// A mistake in what the user asked for.
inline Error usage_error(std::string cause, std::string remedy = {}) {
  return Error(std::move(cause), std::move(remedy), status::usage);
}

/// A failed system call: `os_error("cannot open a socket")`.
inline Error os_error(std::string_view action, int number = errno) {
  return Error(concat(action, ": ", std::generic_category().message(number)));
}

/// A value, or the error that took its place. `Result<>` is plain success or failure.
template <class Value = std::monostate>
class Result {
 public:
  Result() = default;
  Result(Value value) : state_(std::move(value)) {}
  Result(Error error) : state_(std::move(error)) {}

  bool ok() const { return state_.index() == 0; }
  /// Only if it is not ok().
  const Error& error() const { return std::get<1>(state_); }
  /// Throws the error if there is no value.
  Value& value() { return ok() ? std::get<0>(state_) : throw Error(error()); }
  const Value& value() const { return ok() ? std::get<0>(state_) : throw Error(error()); }

 private:
  std::variant<Value, Error> state_;
};

}  // namespace muster
