#include "runtime/cli/session/raw_terminal.hpp"

#include <sys/wait.h>

#include <csignal>

#include "framework/os/closing.hpp"
#include "runtime/cli/session/foreground.hpp"

namespace muster::cli {

void RawTerminal::use(bool is_used) {
  is_used_ = is_used;
  // A shell puts its own modes back when it sees this process stop.
  if (is_used && !resuming_) resuming_ = loop_.when_signalled(SIGCONT, [this] { update(); });
  update();
}

void RawTerminal::hold(bool is_held) {
  is_held_ = is_held;
  update();
}

void RawTerminal::update() {
  next_look_.reset();
  if (!is_used_ || is_held_) return restore();
  if (in_background()) {
    next_look_ = loop_.after(foreground_check, [this] { update(); });
    return;
  }
  if (guard_ <= 0) {
    if (::tcgetattr(STDIN_FILENO, &before_) != 0) return;
    raw_ = before_;
    ::cfmakeraw(&raw_);
    // The other ranks' lines, and Muster's own, still need their carriage returns.
    raw_.c_oflag = before_.c_oflag;
    start_guard();
  }
  ::tcsetattr(STDIN_FILENO, TCSANOW, &raw_);
}

void RawTerminal::restore() {
  if (guard_ <= 0) return;
  if (!in_background()) ::tcsetattr(STDIN_FILENO, TCSANOW, &before_);
  life_ = {};
  ::waitpid(std::exchange(guard_, 0), nullptr, 0);
}

void RawTerminal::start_guard() {
  Pipe life = Pipe::open();
  guard_ = ::fork();
  if (guard_ < 0) throw os_error("cannot start a process");
  if (guard_ > 0) {
    life_ = std::move(life.write);
    return;
  }
  // Out of reach of the signals to this process group, and of the terminal's job control.
  ::setsid();
  ::dup2(life.read.get(), STDOUT_FILENO);
  close_between(STDERR_FILENO);
  for (char byte = 0; ::read(STDOUT_FILENO, &byte, 1) < 0 && errno == EINTR;) continue;
  // A shell may have set modes of its own already.
  termios now{};
  if (::tcgetattr(STDIN_FILENO, &now) == 0 && now.c_lflag == raw_.c_lflag && now.c_iflag == raw_.c_iflag)
    ::tcsetattr(STDIN_FILENO, TCSANOW, &before_);
  ::_exit(0);
}

}  // namespace muster::cli
