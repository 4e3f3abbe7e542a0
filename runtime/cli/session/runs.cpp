#include "runtime/cli/session/runs.hpp"

#include <sys/socket.h>

#include <algorithm>

#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/session/local_socket.hpp"

namespace muster::cli {

namespace {

std::string prefix_of_runs() { return concat("muster-run.", ::geteuid(), '.'); }

std::string digest_of(const std::string& text) { return std::to_string(std::hash<std::string>()(text)); }

}  // namespace

Descriptor listen_as_run(pid_t client, const std::string& scheduler_job, std::uint64_t random) {
  return listen_locally(concat('\0', prefix_of_runs(), client, '.', digest_of(scheduler_job), '.', random),
                        SOCK_STREAM);
}

std::vector<RunAddress> own_runs(const std::string& scheduler_job) {
  std::vector<RunAddress> runs;
  for (const auto& [address, head, parts] : own_listeners(prefix_of_runs(), 3)) {
    if (scheduler_job.empty() || parts[1] == digest_of(scheduler_job))
      runs.push_back({whole_number<pid_t>(parts[0]).value_or(0), head, address});
  }
  std::ranges::sort(runs, {}, &RunAddress::client);
  return runs;
}

RunAddress choose_run(const std::vector<RunAddress>& runs, pid_t pid) {
  std::vector<std::string> pids;
  for (const RunAddress& run : runs) {
    if (pid == 0 ? runs.size() == 1 : pid == run.client || pid == run.head) return run;
    pids.push_back(std::to_string(run.client));
  }
  if (pid == 0)
    throw usage_error("several runs are going on: " + join(pids, ", "),
                      "choose one with --run PID; `muster ps --run PID` shows what it runs");
  throw usage_error(
      concat("you have no run with the process id ", pid, " on this host"),
      runs.empty() ? "give this command on the host where the run was started; a job on a DVM is reached with --dvm"
                   : "choose among: " + join(pids, ", "));
}

}  // namespace muster::cli
