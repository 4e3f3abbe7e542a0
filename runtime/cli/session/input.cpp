#include "runtime/cli/session/input.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "runtime/cli/awaited_file.hpp"
#include "runtime/cli/session/foreground.hpp"

namespace muster::cli {

namespace {

constexpr std::size_t input_block = std::size_t{128} << 10;
constexpr Duration hung_read = std::chrono::milliseconds(500);

/// Reads without needing the reader's thread. Nothing where the kernel cannot do that for this kind of descriptor.
std::optional<InputReader::Block> read_without_waiting(std::size_t most) {
  InputReader::Block block{Bytes(most, '\0')};
  const iovec room{block.bytes.data(), block.bytes.size()};
  const ssize_t count = ::preadv2(STDIN_FILENO, &room, 1, -1, RWF_NOWAIT);
  if (count < 0 && errno != EAGAIN) return std::nullopt;
  if (count < 0) return InputReader::Block{.error = EAGAIN};
  block.bytes.resize(static_cast<std::size_t>(count));
  return block;
}

}  // namespace

InputPump::Source InputPump::inspect() {
  // fstat() would ask the file's server.
  struct statx about {};
  if (::statx(STDIN_FILENO, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &about) != 0)
    return errno == EBADF ? Source::nothing : Source::file;
  if (S_ISFIFO(about.stx_mode) || S_ISSOCK(about.stx_mode)) return Source::stream;
  if (!S_ISCHR(about.stx_mode)) return Source::file;
  const bool is_null_device = about.stx_rdev_major == 1 && about.stx_rdev_minor == 3;
  if (is_null_device) return Source::nothing;
  return ::isatty(STDIN_FILENO) == 1 ? Source::terminal : Source::file;
}

InputPump::InputPump(Loop& loop, Source source, std::function<void(Result<Bytes>)> send)
    : loop_(loop), source_(source), send_(std::move(send)) {}

void InputPump::start() {
  if (!std::exchange(started_, true)) arm();
}

void InputPump::stop() {
  source_ = Source::nothing;
  arm();
}

void InputPump::taken(std::uint64_t bytes) {
  room_ += bytes;
  if (!wait_) arm();
}

void InputPump::hold(bool held) {
  held_ = held && source_ == Source::terminal;
  arm();
}

std::string InputPump::hung_file() const {
  return reading_since_ && loop_.now() - *reading_since_ > hung_read ? file_behind(STDIN_FILENO) : "";
}

void InputPump::arm() {
  wait_.reset();
  if (!started_ || held_ || reading_since_ || room_ == 0 || source_ == Source::nothing) return;
  // A file is always ready, and the loop cannot watch one.
  wait_ = source_ == Source::file ? loop_.after({}, [this] { read(); })
                                  : loop_.when_readable(STDIN_FILENO, [this] { read(); });
}

void InputPump::read() {
  if (source_ == Source::terminal && in_background()) return wait_for_foreground();
  const std::size_t most = std::min(room_, input_block);
  if (source_ == Source::stream) {
    if (auto block = read_without_waiting(most)) return take(std::move(*block));
  }
  if (!reader_) reader_.emplace(loop_, [this](InputReader::Block block) { take(std::move(block)); });
  wait_.reset();
  reading_since_ = loop_.now();
  reader_->read(most);
}

void InputPump::take(InputReader::Block block) {
  reading_since_.reset();
  if (source_ == Source::nothing || block.error == EAGAIN || block.error == EINTR) return arm();
  if (block.error != 0 && source_ == Source::terminal && in_background()) return wait_for_foreground();
  // Two errors only mean the end of the input: that of a terminal that has hung up, and EBADF, since nohup and its like
  // take input away by making it write-only.
  if (block.error != 0 && block.error != EBADF && source_ != Source::terminal) {
    stop();
    return send_(Error(os_error("cannot read standard input", block.error).cause(), "mend it, or give --stdin none"));
  }
  room_ -= block.bytes.size();
  if (block.bytes.empty()) source_ = Source::nothing;
  send_(std::move(block.bytes));
  if (!wait_ || source_ == Source::nothing || room_ == 0) arm();
}

void InputPump::wait_for_foreground() {
  wait_ = loop_.after(foreground_check, [this] { arm(); });
}

}  // namespace muster::cli
