// The command line of a login, and what its failure means.
#pragma once

#include "framework/toolbox/launch/logins.hpp"

namespace muster::ssh {

/// Adds the options by which ssh keeps a login for that long after its last use. Throws if the agent is not ssh.
void keep_logins(std::vector<std::string>& agent, Duration period);

/// `agent` is the program and its options. Throws for a name that ssh or a shell could take for something else.
std::vector<std::string> login_command(std::vector<std::string> agent, const DaemonLaunch& launch, std::size_t host);

launch::Diagnosis diagnose(const std::string& agent, const std::string& program, const Exit& exit,
                           const std::string& said);

}  // namespace muster::ssh
