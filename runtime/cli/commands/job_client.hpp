// What `muster run` and `muster batch` do alike as clients that submit jobs. `background` is null without --detach.
#pragma once

#include <functional>
#include <string>

#include "runtime/cli/session/background.hpp"
#include "runtime/cli/session/session.hpp"

namespace muster::cli {

using JobClient = std::function<int(daemon::System& system, Background* background)>;

/// Runs the client in this process, or with --detach in a background process. Returns the command's status.
int run_job_client(daemon::System& system, const CommandLine& line, const JobClient& client);

/// Connects the session to the line's DVM. With --detach it returns the output file's path up to the id.
std::string connect_for_jobs(Session& session, mca::Registry& registry, const CommandLine& line,
                             Background* background);

}  // namespace muster::cli
