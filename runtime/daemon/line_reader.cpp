#include "runtime/daemon/line_reader.hpp"

#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace muster::daemon {

namespace {

constexpr std::size_t small_block = 4096;
constexpr std::size_t ordinary_pipe = std::size_t{64} << 10;
constexpr std::size_t enlarged_pipe = std::size_t{256} << 10;
constexpr std::size_t largest_pipe = std::size_t{1} << 20;
constexpr Duration moment = std::chrono::milliseconds(100);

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

LineReader::LineReader(Loop& loop, Descriptor source, bool show_unfinished, Handlers handlers)
    : loop_(loop), source_(std::move(source)), show_unfinished_(show_unfinished), handlers_(std::move(handlers)) {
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
  const auto wanted = std::min(static_cast<std::size_t>(waiting), most);
  const std::size_t before = unfinished_.size();
  ssize_t got = 0;
  if (wanted < small_block) {
    std::array<char, small_block> block;  // NOLINT(*-member-init): filled by read
    got = ::read(source_.get(), block.data(), block.size());
    if (got > 0) unfinished_.append(block.data(), static_cast<std::size_t>(got));
  } else {
    unfinished_.resize(before + wanted);
    got = ::read(source_.get(), &unfinished_[before], wanted);
    unfinished_.resize(before + static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  }
  // A pty's end is an error.
  at_end_ = got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR);
  if (wanted >= ordinary_pipe && !std::exchange(enlarged_, true)) fcntl(source_.get(), F_SETPIPE_SZ, enlarged_pipe);
  return unfinished_.size() - before;
}

void LineReader::pass_lines(std::size_t fresh) {
  const std::size_t before = unfinished_.size() - fresh;
  const std::size_t lines = whole_lines(BytesView(unfinished_).substr(before));
  if (lines > 0) pass(before + lines);
  if (unfinished_.size() >= longest_line) pass(unfinished_.size());
  if (show_unfinished_ && !unfinished_.empty() && !showing_) {
    showing_ = loop_.after(moment, [this] {
      // Without credit, the rest of the line may be waiting in the pipe.
      showing_.reset();
      if (reading_) pass(unfinished_.size());
    });
  }
}

void LineReader::pass(std::size_t size) {
  showing_.reset();
  Bytes lines = std::exchange(unfinished_, unfinished_.substr(size));
  lines.resize(size);
  if (size > 0) handlers_.on_lines(Buffer(std::move(lines)));
}

void LineReader::end() {
  reading_.reset();
  source_ = {};
  pass(unfinished_.size());
  handlers_.on_ended();
}

}  // namespace muster::daemon
