#include "runtime/daemon/system/line_reader.hpp"

#include <sys/ioctl.h>

#include <algorithm>
#include <cstring>

namespace muster::daemon {

namespace {

constexpr std::size_t small_block = 4096;
constexpr std::size_t ordinary_pipe = std::size_t{64} << 10;
constexpr std::size_t largest_pipe = std::size_t{1} << 20;
constexpr Duration unfinished_line_delay = std::chrono::milliseconds(100);

/// The length of `text` up to its last line end, or 0.
std::size_t whole_lines(BytesView text) {
  // A large block that ends in a carriage return was probably cut from its newline by the writer's buffer.
  if (text.size() >= small_block && text.back() == '\r') text.remove_suffix(1);
  std::size_t length = 0;
  for (const char ending : {'\n', '\r'}) {
    const auto* found = static_cast<const char*>(memrchr(text.data() + length, ending, text.size() - length));
    if (found != nullptr) length = static_cast<std::size_t>(found - text.data()) + 1;
  }
  return length;
}

}  // namespace

char* LineReader::Block::room_for(std::size_t more) {
  if (size_ + more > capacity_) {
    capacity_ = size_ + std::max(more, size_);
    auto larger = std::make_shared_for_overwrite<char[]>(capacity_);
    view().copy(larger.get(), size_);
    bytes_ = std::move(larger);
  }
  return bytes_.get() + size_;
}

Buffer LineReader::Block::take(std::size_t size) {
  const Block whole = std::exchange(*this, {});
  const BytesView rest = whole.view().substr(size);
  grow(rest.copy(room_for(rest.size()), rest.size()));
  return {whole.bytes_, whole.view().substr(0, size)};
}

LineReader::LineReader(Loop& loop, Descriptor source, const RankStreams::Options& options, Handlers handlers)
    : loop_(loop),
      source_(std::move(source)),
      show_unfinished_(options.show_unfinished),
      shows_at_once_(options.interactive),
      busy_pipe_(options.busy_pipe),
      handlers_(std::move(handlers)) {
  source_.make_nonblocking();
  resume();
}

void LineReader::resume() {
  if (ended() || reading_) return;
  reading_ =
      left_to_drain_ ? loop_.after({}, [this] { pump(); }) : loop_.when_readable(source_.get(), [this] { pump(); });
}

void LineReader::drain() {
  left_to_drain_ = largest_pipe;
  reading_.reset();
  resume();
}

void LineReader::pump() {
  const std::size_t allowed = handlers_.may_read();
  if (allowed == 0) return reading_.reset();
  const std::size_t fresh = read_block(allowed);
  if (fresh > 0) pass_lines(fresh);
  if (at_end_ || (left_to_drain_ && (fresh == 0 || fresh > *left_to_drain_))) return end();
  if (!left_to_drain_) return;
  *left_to_drain_ -= fresh;
  reading_.reset();
  resume();
}

/// Appends to the unfinished line, taking just the memory that is needed, since a block may wait long to be written.
std::size_t LineReader::read_block(std::size_t most) {
  int waiting = 0;
  ioctl(source_.get(), FIONREAD, &waiting);
  const auto wanted = std::clamp<std::size_t>(waiting, 1, std::max(most, small_block));
  const ssize_t got = ::read(source_.get(), unfinished_.room_for(wanted), wanted);
  // A pty gives an error in place of an end of file.
  at_end_ = got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR);
  if (wanted >= ordinary_pipe && busy_pipe_ > ordinary_pipe)
    fcntl(source_.get(), F_SETPIPE_SZ, static_cast<int>(std::exchange(busy_pipe_, 0)));
  const auto fresh = static_cast<std::size_t>(std::max<ssize_t>(got, 0));
  unfinished_.grow(fresh);
  return fresh;
}

void LineReader::pass_lines(std::size_t fresh) {
  if (shows_at_once_) return pass(unfinished_.size());
  const std::size_t before = unfinished_.size() - fresh;
  const std::size_t lines = whole_lines(unfinished_.view().substr(before));
  if (lines > 0) pass(before + lines);
  if (unfinished_.size() >= longest_line) pass(unfinished_.size());
  if (show_unfinished_ && unfinished_.size() > 0 && !showing_) {
    showing_ = loop_.after(unfinished_line_delay, [this] {
      showing_.reset();
      // While reading is paused for lack of credit, the rest of the line may be waiting in the pipe.
      if (reading_) pass(unfinished_.size());
    });
  }
}

void LineReader::pass(std::size_t size) {
  showing_.reset();
  if (size > 0) handlers_.on_lines(unfinished_.take(size));
}

void LineReader::end() {
  reading_.reset();
  source_ = {};
  pass(unfinished_.size());
  handlers_.on_ended();
}

}  // namespace muster::daemon
