// From a command line to the job that the head is asked for.
#pragma once

#include "framework/mca/registry.hpp"
#include "runtime/cli/options/command_line.hpp"
#include "runtime/protocol/client.hpp"

namespace muster::cli {

/// Reads the files that the line names and checks its words, or throws a usage error. The job has no settings of
/// its own, and no input.
protocol::client::Submit make_submission(mca::Registry& registry, const CommandLine& line);

/// --timeout, or else for `run` and `batch` MPIEXEC_TIMEOUT; 0 for none. Throws a usage error.
Duration time_limit_of(const CommandLine& line, const Environment& environment);

/// The settings that a job on daemons that were started earlier brings along.
std::vector<mca::Setting> settings_of_job(mca::Registry& registry);

/// The hosts on which a command without a program starts its daemons.
std::vector<Host> hosts_for(mca::Registry& registry, const CommandLine& line);

/// This process's limits and umask.
protocol::client::Submitter this_submitter();

}  // namespace muster::cli
