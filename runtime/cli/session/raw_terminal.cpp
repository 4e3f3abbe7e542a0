#include "runtime/cli/session/raw_terminal.hpp"

#include <sys/wait.h>

#include <csignal>

#include "framework/os/closing.hpp"

namespace muster::cli {

RawTerminal::RawTerminal(EventLoop& loop) {
  if (::tcgetattr(STDIN_FILENO, &before_) != 0) return;
  raw_ = before_;
  ::cfmakeraw(&raw_);
  // The other ranks' lines, and Muster's own, still need their carriage returns.
  raw_.c_oflag = before_.c_oflag;
  start_guard();
  const auto make_raw = [this] { ::tcsetattr(STDIN_FILENO, TCSANOW, &raw_); };
  make_raw();
  // A shell puts its own modes back when it sees this process stop.
  resuming_ = loop.when_signalled(SIGCONT, make_raw);
}

RawTerminal::~RawTerminal() {
  if (guard_ == 0) return;
  ::tcsetattr(STDIN_FILENO, TCSANOW, &before_);
  life_ = {};
  ::waitpid(guard_, nullptr, 0);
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
