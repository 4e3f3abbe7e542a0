#include "framework/os/stream_connection.hpp"

#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <optional>
#include <span>

#include "framework/os/stream_frames.hpp"
#include "framework/os/system_errors.hpp"
#include "framework/toolbox/lifetime.hpp"

namespace muster {

namespace {

/// What one connection may read or write before the others get their turn.
constexpr std::size_t stream_turn_bytes = std::size_t{2} << 20;

/// A pipe has no MSG_NOSIGNAL, and the process's signal dispositions are not ours to change.
ssize_t write_without_sigpipe(int descriptor, std::span<iovec> parts) {
  sigset_t broken_pipe;
  sigset_t before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  const ssize_t written = ::writev(descriptor, parts.data(), static_cast<int>(parts.size()));
  const int number = errno;
  // A reader that leaves in the middle of a write raises the signal although the write succeeds in part.
  const timespec at_once{};
  sigtimedwait(&broken_pipe, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = number;
  return written;
}

class StreamConnection final : public Connection, public Spooling {
 public:
  StreamConnection(Loop& loop, Descriptor in, Descriptor out) : loop_(loop), in_(std::move(in)), out_(std::move(out)) {
    in_.make_nonblocking();
    if (out_) out_.make_nonblocking();
  }

  void start(Handlers handlers) override {
    handlers_ = std::make_shared<const Handlers>(std::move(handlers));
    if (!in_ || readable_) return;
    readable_ = loop_.when_readable(in_.get(), [this] { read_turn(); });
    if (write_failure_) read_soon();
  }

  void send(Bytes head, Buffer body) override {
    if (!in_ || write_failure_) return;
    if (head.size() + body.size() > largest_message) {
      fail_writing(too_long(head.size() + body.size(), largest_message));
      return;
    }
    queue_.push(std::move(head), std::move(body));
    if (writable_) return;
    write_turn();
    if (queue_.size() > 0) writable_ = loop_.when_writable(output(), [this] { resume_writing(); });
  }

  std::size_t backlog() const override { return queue_.size(); }
  std::uint64_t bytes_received() const override { return received_; }
  void limit_messages(std::size_t bytes) override { limit_ = std::min(bytes, largest_message); }

  void* find_extension(std::string_view name) override {
    return name == Spooling::extension_name ? static_cast<Spooling*>(this) : nullptr;
  }

  void spool_large_messages(const Spools& spools, std::function<void(Payload)> on_message) override {
    spools_ = &spools;
    on_spooled_ = std::move(on_message);
  }

 private:
  /// Small messages are read many at a time onto the stack and copied out. Behind a large one, little is read
  /// ahead, since the next is likely to be large too and is better read in place.
  static constexpr std::size_t read_ahead = 16384;
  static constexpr std::size_t read_ahead_of_large = 256;

  static Error too_long(std::size_t length, std::size_t limit) {
    return Error(concat("a message of ", length, " bytes is over the limit of ", limit));
  }

  int output() const { return out_ ? out_.get() : in_.get(); }

  ssize_t write_parts(std::span<iovec> parts) {
    if (is_socket_) {
      const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
      const ssize_t written = ::sendmsg(output(), &message, MSG_NOSIGNAL);
      if (written >= 0 || errno != ENOTSOCK) return written;
      is_socket_ = false;
    }
    return write_without_sigpipe(output(), parts);
  }

  void write_turn() {
    std::array<iovec, 192> parts;  // NOLINT(*-member-init): gather() fills what is used
    for (std::size_t moved = 0; queue_.size() > 0 && moved < stream_turn_bytes;) {
      const ssize_t written = write_parts(queue_.gather(parts));
      if (written < 0) {
        if (errno != EAGAIN && errno != EINTR) fail_writing(os_error("the connection failed"));
        return;
      }
      queue_.consume(written);
      moved += written;
    }
  }

  void resume_writing() {
    write_turn();
    if (queue_.size() > 0 || write_failure_) return;
    writable_.reset();
    if (const auto handlers = handlers_; handlers && handlers->on_drained) handlers->on_drained();
  }

  /// The peer's last message may explain the failure, so what has arrived is still delivered.
  void fail_writing(Error why) {
    write_failure_ = std::move(why);
    queue_ = {};
    writable_.reset();
    if (readable_) read_soon();
  }

  void read_soon() {
    next_turn_ = loop_.after(Duration::zero(), [this] { read_turn(); });
  }

  void read_turn() {
    const std::uint64_t enough = received_ + stream_turn_bytes;
    if (write_failure_) read_soon();
    while ((spool_ ? fill_spool() : read_some()) && received_ < enough) {
    }
  }

  /// This and fill_spool() return whether to go on at once. They do not if the connection has closed or is gone.
  bool read_some() {
    std::array<char, read_ahead> ahead;  // NOLINT(*-member-init): only what was read is used
    const auto room = arriving_.room();
    const std::array<iovec, 2> parts{
        {{room.data(), room.size()}, {ahead.data(), in_large_messages_ ? read_ahead_of_large : read_ahead}}};
    const ssize_t result = ::readv(in_.get(), parts.data(), parts.size());
    if (result <= 0) return handle_empty_read(result);

    const auto count = static_cast<std::size_t>(result);
    const std::size_t in_place = std::min(count, room.size());
    received_ += count;
    arriving_.advance(in_place);
    // A short read has emptied the stream. Small messages cost by their number, so they get one read a turn.
    return deliver({ahead.data(), count - in_place}) && count == room.size() + parts[1].iov_len && in_large_messages_;
  }

  bool fill_spool() {
    const ssize_t result = spool_->fill_from(in_.get(), arriving_.length() - spool_->size());
    if (result < 0 && errno == ENOBUFS) return leave_spool();
    if (result <= 0) return handle_empty_read(result);
    received_ += static_cast<std::size_t>(result);
    if (spool_->size() < arriving_.length()) return false;

    const auto alive = lifetime_.watch();
    arriving_ = {};
    const auto on_message = on_spooled_;
    on_message(Payload(std::exchange(spool_, nullptr)));
    return !alive.expired();
  }

  /// Goes on with the message in memory.
  bool leave_spool() {
    const std::size_t size = spool_->size();
    arriving_.make_block();
    std::exchange(spool_, nullptr)->read(arriving_.room().first(size));
    arriving_.advance(size);
    return true;
  }

  bool handle_empty_read(ssize_t result) {
    const int number = errno;
    const bool would_block = result < 0 && (number == EAGAIN || number == EINTR);
    // The kernel reports a reset once. If a write has got that error, the read looks like an orderly close.
    if (write_failure_ && (would_block || (result == 0 && !stems_from(*write_failure_, {EPIPE})))) {
      close(Error(*write_failure_));
    } else if (result == 0) {
      close(Error(concat("the peer closed the connection", arriving_.begun() ? " in the middle of a message" : ""))
                .of_kind(Error::Kind::closed_by_peer));
    } else if (!would_block) {
      close(os_error("the connection failed", number));
    }
    return false;
  }

  /// Takes in `ahead` and hands over each finished message. False if the connection has closed or is gone.
  bool deliver(BytesView ahead) {
    const auto alive = lifetime_.watch();
    for (;;) {
      if (const auto room = arriving_.room(); !room.empty()) {
        if (ahead.empty()) return true;
        const std::size_t copied = ahead.copy(room.data(), room.size());
        arriving_.advance(copied);
        ahead.remove_prefix(copied);
      } else if (arriving_.has_block()) {
        std::shared_ptr(handlers_)->on_message(arriving_.take());
        if (alive.expired()) return false;
      } else if (arriving_.length() > limit_) {
        close(too_long(arriving_.length(), limit_));
        return false;
      } else if (begin_message(ahead)) {
        return true;
      }
    }
  }

  /// Makes a place for the message whose length has come. True if that is a spool, which has then taken `ahead`.
  bool begin_message(BytesView ahead) {
    static_assert(read_ahead < Spool::smallest);
    in_large_messages_ = arriving_.length() > read_ahead;
    spool_ = spools_ != nullptr ? spools_->open(arriving_.length()) : nullptr;
    if (spool_) {
      spool_->begin_with(ahead);
    } else {
      arriving_.make_block();
    }
    return spool_ != nullptr;
  }

  void close(const Error& why) {
    readable_.reset();
    writable_.reset();
    next_turn_.reset();
    in_ = {};
    out_ = {};
    queue_ = {};
    arriving_ = {};
    spool_.reset();
    std::exchange(handlers_, nullptr)->on_closed(why);
  }

  Loop& loop_;
  Descriptor in_;  ///< empty once closed
  Descriptor out_;
  bool is_socket_ = true;
  /// Shared, so that a handler survives being replaced while it runs.
  std::shared_ptr<const Handlers> handlers_;

  FrameQueue queue_;
  std::optional<Error> write_failure_;
  ArrivingFrame arriving_;
  std::size_t limit_ = largest_message;
  std::uint64_t received_ = 0;
  bool in_large_messages_ = false;

  const Spools* spools_ = nullptr;
  std::function<void(Payload)> on_spooled_;
  std::shared_ptr<Spool> spool_;  ///< takes the place of the arriving frame's block

  Handle readable_;
  Handle writable_;
  Handle next_turn_;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<Connection> connection_over(Loop& loop, Descriptor in, Descriptor out) {
  return std::make_unique<StreamConnection>(loop, std::move(in), std::move(out));
}

}  // namespace muster
