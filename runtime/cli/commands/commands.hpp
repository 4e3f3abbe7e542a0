// The commands. Each returns its exit status, or throws.
#pragma once

#include "runtime/cli/options/command_line.hpp"
#include "runtime/daemon/system/system.hpp"

namespace muster::cli {

int run_job(daemon::System& system, const CommandLine& line);
int run_batch(daemon::System& system, const CommandLine& line);
int check_hosts(daemon::System& system, const CommandLine& line);

int start_dvm(daemon::System& system, const CommandLine& line);
int stop_dvm(daemon::System& system, const CommandLine& line);
int join_dvm(daemon::System& system, const CommandLine& line);
int list_jobs(daemon::System& system, const CommandLine& line);
int show_stacks(daemon::System& system, const CommandLine& line);
int list_hosts(daemon::System& system, const CommandLine& line);
/// `signal`, `kill` and `wait`.
int act_on_jobs(daemon::System& system, const CommandLine& line);
int show_output(daemon::System& system, const CommandLine& line);
/// `grow` and `drain`.
int resize_dvm(daemon::System& system, const CommandLine& line);

int show_info(daemon::System& system, const CommandLine& line);
int new_plugin(const CommandLine& line);

/// Not for users: what the build and the completion script ask for.
std::string describe(daemon::System& system, const std::string& topic, const std::string& detail);

}  // namespace muster::cli
