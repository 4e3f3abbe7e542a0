#include "runtime/cli/session/input.hpp"

#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

namespace muster::cli {

namespace {

constexpr std::size_t input_block = std::size_t{128} << 10;
/// A shell sends no signal when it brings a running job to the foreground.
constexpr Duration foreground_check = std::chrono::milliseconds(200);

bool in_background() {
  const pid_t foreground = ::tcgetpgrp(STDIN_FILENO);
  return foreground > 0 && foreground != ::getpgrp();
}

}  // namespace

InputPump::Source InputPump::inspect() {
  struct stat about {};
  if (::fstat(STDIN_FILENO, &about) != 0) return Source::nothing;
  if (S_ISFIFO(about.st_mode) || S_ISSOCK(about.st_mode)) return Source::stream;
  if (!S_ISCHR(about.st_mode)) return Source::file;
  const dev_t null_device = makedev(1, 3);
  if (about.st_rdev == null_device) return Source::nothing;
  return ::isatty(STDIN_FILENO) == 1 ? Source::terminal : Source::file;
}

InputPump::InputPump(Loop& loop, Source source, std::function<void(Bytes)> send)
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

void InputPump::arm() {
  wait_.reset();
  if (!started_ || held_ || room_ == 0 || source_ == Source::nothing) return;
  // A file is always ready, and the loop cannot watch one.
  wait_ = source_ == Source::file ? loop_.after({}, [this] { read(); })
                                  : loop_.when_readable(STDIN_FILENO, [this] { read(); });
}

void InputPump::read() {
  if (source_ == Source::terminal && in_background()) return wait_for_foreground();
  Bytes bytes(std::min(room_, input_block), '\0');
  const ssize_t count = ::read(STDIN_FILENO, bytes.data(), bytes.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return arm();
  if (count < 0 && source_ == Source::terminal && in_background()) return wait_for_foreground();

  bytes.resize(count < 0 ? 0 : static_cast<std::size_t>(count));
  room_ -= bytes.size();
  if (bytes.empty()) source_ = Source::nothing;
  send_(std::move(bytes));
  if (source_ == Source::file || source_ == Source::nothing || room_ == 0) arm();
}

void InputPump::wait_for_foreground() {
  wait_ = loop_.after(foreground_check, [this] { arm(); });
}

}  // namespace muster::cli
