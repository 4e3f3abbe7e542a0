// On the stream, a message is its length in four bytes, low byte first, and then its bytes.
#include "framework/os/stream_connection.hpp"

#include <endian.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <list>
#include <optional>
#include <span>

#include "framework/toolbox/lifetime.hpp"

namespace muster {

namespace {

using FrameLength = std::uint32_t;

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

/// The frames that have not left.
class FrameQueue {
 public:
  std::size_t size() const { return size_; }

  void push(Bytes head, Buffer body) {
    const auto length = static_cast<FrameLength>(head.size() + body.size());
    size_ += sizeof length + length;
    frames_.push_back({htole32(length), std::move(head), std::move(body)});
  }

  /// Fills `parts` from the front of the queue.
  std::span<iovec> gather(std::span<iovec> parts) const {
    std::size_t used = 0;
    std::size_t skip = written_;
    for (auto frame = frames_.begin(); frame != frames_.end() && used + 3 <= parts.size(); ++frame) {
      const BytesView length(reinterpret_cast<const char*>(&frame->length), sizeof frame->length);
      for (const BytesView part : {length, BytesView(frame->head), frame->body.view()}) {
        if (part.size() > skip) parts[used++] = {const_cast<char*>(part.data()) + skip, part.size() - skip};
        skip -= std::min(skip, part.size());
      }
    }
    return parts.first(used);
  }

  void consume(std::size_t bytes) {
    size_ -= bytes;
    written_ += bytes;
    while (!frames_.empty() && written_ >= frames_.front().size()) {
      written_ -= frames_.front().size();
      frames_.pop_front();
    }
  }

 private:
  struct Frame {
    FrameLength length;
    Bytes head;
    Buffer body;

    std::size_t size() const { return sizeof length + head.size() + body.size(); }
  };

  std::list<Frame> frames_;
  std::size_t written_ = 0;  ///< of the first frame
  std::size_t size_ = 0;
};

/// The frame that is arriving. Each message gets a block of its own, so keeping one pins no other.
class ArrivingFrame {
 public:
  /// Where the next bytes of the stream belong.
  std::span<char> room() {
    if (has_block()) return {block_.get() + filled_, length() - filled_};
    return {reinterpret_cast<char*>(&length_) + filled_, sizeof length_ - filled_};
  }
  void advance(std::size_t bytes) { filled_ += bytes; }

  std::size_t length() const { return le32toh(length_); }
  bool has_block() const { return block_ != nullptr; }
  bool begun() const { return has_block() || filled_ > 0; }

  void make_block() {
    block_ = std::make_shared_for_overwrite<char[]>(std::max<std::size_t>(length(), 1));
    filled_ = 0;
  }

  Buffer take() {
    const BytesView message(block_.get(), std::exchange(filled_, 0));
    return {std::move(block_), message};
  }

 private:
  FrameLength length_ = 0;
  std::size_t filled_ = 0;
  std::shared_ptr<char[]> block_;
};

class StreamConnection final : public Connection {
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

  /// The peer's last words may explain the failure, so what has arrived is still delivered.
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
    std::array<char, read_ahead> ahead;  // NOLINT(*-member-init): only what was read is used
    const std::uint64_t enough = received_ + stream_turn_bytes;
    if (write_failure_) read_soon();
    for (bool more = true; more && received_ < enough;) {
      const auto room = arriving_.room();
      const bool large = arriving_.has_block() && arriving_.length() > read_ahead;
      const std::array<iovec, 2> parts{
          {{room.data(), room.size()}, {ahead.data(), large ? read_ahead_of_large : read_ahead}}};
      const ssize_t result = ::readv(in_.get(), parts.data(), parts.size());
      if (result <= 0) return read_nothing(result == 0 ? 0 : errno);

      const auto count = static_cast<std::size_t>(result);
      const std::size_t in_place = std::min(count, room.size());
      received_ += count;
      arriving_.advance(in_place);
      if (!deliver({ahead.data(), count - in_place})) return;
      // A short read has emptied the stream. Small messages cost by their number, so they get one read a turn.
      more = count == room.size() + parts[1].iov_len && arriving_.has_block() && arriving_.length() > read_ahead;
    }
  }

  void read_nothing(int number) {
    if (number == 0) {
      close(Error(concat("the peer closed the connection", arriving_.begun() ? " in the middle of a message" : "")));
    } else if (number != EAGAIN && number != EINTR) {
      close(os_error("the connection failed", number));
    } else if (write_failure_) {
      close(Error(*write_failure_));
    }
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
      } else if (arriving_.length() <= limit_) {
        arriving_.make_block();
      } else {
        close(too_long(arriving_.length(), limit_));
        return false;
      }
    }
  }

  void close(const Error& why) {
    readable_.reset();
    writable_.reset();
    next_turn_.reset();
    in_ = {};
    out_ = {};
    queue_ = {};
    arriving_ = {};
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
