// The base of the plm components that start each daemon through a scheduler's stand-in for ssh.
//
// They rank just above plm/ssh, so that a site's own plugin for the scheduler outranks them.
#pragma once

#include "framework/toolbox/launch/logins.hpp"

namespace muster::launch {

struct SchedulerAgent {
  /// The name of the scheduler's plm and ras components.
  const char* component;
  const char* program;
  /// The variables that the program needs, which only a job has.
  Words job_variables;
  /// Where the scheduler keeps the program, if known. PATH is searched next.
  std::string folder;
  /// The remedy for a daemon that the scheduler does not start.
  const char* if_refused;
  /// Open MPI's parameters that turn this agent off, separated by commas.
  const char* switches = "";
};

class SchedulerPlm : public StreamlessPlm {
 public:
  Refusal unavailable() override;
  /// The job's variables and host file may exist only on its first host.
  bool launches_trees() const override { return false; }
  std::unique_ptr<Agents> launch(DaemonLaunch launch) override;

 protected:
  SchedulerPlm(Context& context, SchedulerAgent agent) : context_(context), agent_(std::move(agent)) {}

  /// The agent's arguments up to the command.
  virtual Words options(const std::string& host) const = 0;
  /// The daemon's command as the agent needs it.
  virtual Words remote(Words daemon) const { return daemon; }
  virtual Environment environment() const;

 private:
  Refusal outside_job() const;
  Refusal user_wants_ssh() const;
  std::optional<std::string> find_program() const;
  Command command(const std::string& path, const DaemonLaunch& launch, std::size_t host) const;
  Diagnosis diagnose(const std::string& program, const Exit& exit, const std::string& said) const;

  Context& context_;
  SchedulerAgent agent_;
};

}  // namespace muster::launch
