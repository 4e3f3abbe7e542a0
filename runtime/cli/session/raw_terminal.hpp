// Has the terminal on standard input pass every key on, Ctrl-C too, for as long as this object lives.
#pragma once

#include <termios.h>

#include <muster/descriptor.hpp>

#include "framework/os/event_loop.hpp"

namespace muster::cli {

class RawTerminal {
 public:
  /// Does nothing if standard input is no terminal.
  explicit RawTerminal(EventLoop& loop);
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal();

 private:
  void start_guard();

  termios before_{};
  termios raw_{};
  /// A child that restores the terminal if this process is killed. It learns of that when `life_` closes.
  pid_t guard_ = 0;
  Descriptor life_;
  Handle resuming_;
};

}  // namespace muster::cli
