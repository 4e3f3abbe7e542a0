// One run of a launch agent, such as ssh: writes the briefing and keeps what the far side says.
#pragma once

#include <muster/plm.hpp>

namespace muster::launch {

class Agent {
 public:
  struct Handlers {
    std::function<void(Descriptor from_daemon, Descriptor to_daemon)> on_briefed;
    ExitHandler on_exit;
  };

  /// The briefing must outlive the agent. If it is empty the agent gets no input, and its standard output is kept with
  /// its standard error. Throws if the command cannot be started.
  Agent(Context& context, Command command, BytesView briefing, Handlers handlers);

  /// SIGTERM now, SIGKILL a little later.
  void terminate();
  /// The end of the agent's standard error, on one line.
  std::string said();

 private:
  void write_briefing();
  void read_errors();

  Context& context_;
  BytesView unwritten_;
  Handlers handlers_;
  Descriptor input_;
  Descriptor output_;
  Descriptor errors_;
  std::string error_text_;
  Handle writing_;
  Handle reading_;
  Handle killing_;
  std::unique_ptr<Process> process_;
};

}  // namespace muster::launch
