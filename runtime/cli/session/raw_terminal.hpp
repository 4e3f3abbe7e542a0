// Has the terminal on standard input pass every key on, Ctrl-C too, while a rank uses it. The user's modes
// are back whenever ssh asks a question there, and are not touched from the background.
#pragma once

#include <termios.h>

#include <muster/descriptor.hpp>

#include "framework/os/event_loop.hpp"

namespace muster::cli {

class RawTerminal {
 public:
  explicit RawTerminal(EventLoop& loop) : loop_(loop) {}
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal() { restore(); }

  /// Does nothing if standard input is no terminal.
  void use(bool is_used);
  /// While held, the terminal has the user's modes, for a question of ssh's.
  void hold(bool is_held);

 private:
  void update();
  void start_guard();
  void restore();

  EventLoop& loop_;
  bool is_used_ = false;
  bool is_held_ = false;
  termios before_{};
  termios raw_{};
  /// A child that restores the terminal if this process is killed. It learns of that when `life_` closes.
  pid_t guard_ = 0;
  Descriptor life_;
  Handle resuming_;
  Handle next_look_;
};

}  // namespace muster::cli
