// Bytes that pass through a process in a pipe. splice() moves them from a socket to another pipe without a copy.
#pragma once

#include <memory>
#include <muster/bytes.hpp>
#include <muster/descriptor.hpp>
#include <span>

namespace muster {

/// Only one thread may use it at a time. Its bytes leave from the front, once.
class Spool {
 public:
  /// Less is not worth the system calls, and more would not fit.
  static constexpr std::size_t smallest = std::size_t{64} << 10;
  static constexpr std::size_t largest = std::size_t{1} << 20;

  Spool(Pipe pipe, std::shared_ptr<const void> permit) : pipe_(std::move(pipe)), permit_(std::move(permit)) {}

  std::size_t size() const { return size_; }

  /// For the first few kilobytes, which have been read already.
  void begin_with(BytesView bytes);
  /// As read() on a descriptor that does not block. Fails with ENOBUFS if the spool can take no more from there.
  ssize_t fill_from(int source, std::size_t most);

  /// `place` is no larger than size().
  void read(std::span<char> place);
  /// As write() of all the bytes to a pipe, but never waits for room. Not for the loop's thread: it does wait for the
  /// pipe's lock, which a reader holds for as long as its own splice() is stuck.
  ssize_t pour_into(int pipe);

 private:
  Pipe pipe_;
  std::shared_ptr<const void> permit_;
  std::size_t size_ = 0;
};

/// Bounds the spools that exist at once, since pipes count against the user's quota and the descriptor limit.
class Spools {
 public:
  /// Null if the bytes are to be kept in memory.
  std::shared_ptr<Spool> open(std::size_t size) const;

 private:
  std::shared_ptr<const void> permit_ = std::make_shared<char>();
};

/// The bytes of a message, in memory or in a spool. Copies share the spool, so only one of them may take its bytes.
class Payload {
 public:
  Payload() = default;
  Payload(Buffer bytes) : bytes_(std::move(bytes)) {}
  explicit Payload(std::shared_ptr<Spool> spool) : spool_(std::move(spool)) {}

  std::size_t size() const { return spool_ ? spool_->size() : bytes_.size(); }
  bool empty() const { return size() == 0; }
  /// Null if the bytes are in memory.
  Spool* spool() const { return spool_.get(); }

  /// Brings the bytes into memory, where they then stay.
  const Buffer& bytes() {
    if (spool_) *this = take_front(size());
    return bytes_;
  }
  /// Removes so many bytes, which must be there.
  Buffer take_front(std::size_t count);

 private:
  Buffer bytes_;
  std::shared_ptr<Spool> spool_;
};

}  // namespace muster
