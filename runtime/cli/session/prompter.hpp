// ssh's questions. The head's ssh has no terminal, so it runs `muster` as its askpass program, which reaches the
// client.
#pragma once

#include <termios.h>

#include <muster/descriptor.hpp>
#include <muster/environment.hpp>
#include <muster/loop.hpp>
#include <optional>
#include <string>

#include "framework/mca/registry.hpp"

namespace muster::cli {

/// The client's end. It puts the questions on the terminal, one at a time.
class Prompter {
 public:
  /// `on_asking` tells when a question begins and when it is over.
  Prompter(mca::Services& services, Descriptor terminal, std::function<void(bool)> on_asking);
  Prompter(const Prompter&) = delete;
  Prompter& operator=(const Prompter&) = delete;
  ~Prompter();

  /// For ssh's environment.
  Environment variables(const std::string& program) const;

 private:
  void await_caller();
  void on_caller_readable();
  void pass_answer();
  void end_question();

  Loop& loop_;
  Descriptor terminal_;
  std::function<void(bool)> on_asking_;
  std::string name_;
  Descriptor listener_;
  Descriptor caller_;
  bool asking_ = false;
  /// How the terminal was before its echo was turned off.
  std::optional<termios> saved_modes_;
  Handle socket_watch_;
  Handle terminal_watch_;
};

/// ssh's end: prints the user's answer and returns the exit status. Nothing if this process is not ssh's askpass.
std::optional<int> serve_as_askpass(const Environment& environment, const std::string& question);

}  // namespace muster::cli
