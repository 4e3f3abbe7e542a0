// A launch that runs an agent once for each host, many at a time.
#pragma once

#include <muster/plm.hpp>

#include "framework/toolbox/launch/diagnosis.hpp"

namespace muster::launch {

using Words = std::vector<std::string>;

/// What differs from one agent to another.
struct LoginMethod {
  /// Throws a usage error for a host that the agent cannot be given.
  std::function<Command(const DaemonLaunch& launch, std::size_t host)> command;
  /// `program` is the path of the daemon's program.
  std::function<Diagnosis(const std::string& program, const Exit& exit, const std::string& said)> diagnose;
  /// The remedy for an agent that cannot be executed.
  const char* if_missing = "";
  /// The most agents whose daemons have yet to report.
  std::int64_t concurrent = 128;
  Duration retry_period{};
};

std::unique_ptr<Agents> start_logins(Context& context, DaemonLaunch launch, LoginMethod method);

/// What is to run on that host.
Words daemon_command(const DaemonLaunch& launch, std::size_t host);

/// For an agent that joins its words and gives them to a shell. Plain words stay as they are.
Words quoted_for_shell(Words words);

}  // namespace muster::launch
