#include "runtime/cli/session/runs.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <set>

#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/system_files.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/session/local_socket.hpp"

namespace muster::cli {

namespace {

std::string prefix_of_runs() { return concat("muster-run.", ::geteuid(), '.'); }

std::string digest_of(const std::string& text) { return std::to_string(std::hash<std::string>()(text)); }

/// The sockets that a listener has accepted are listed under its name too.
std::set<std::string> names_like_runs() {
  const std::string mark = " @" + prefix_of_runs();
  std::set<std::string> names;
  for (const std::string& line : split(contents_of("/proc/net/unix").value_or(""), '\n')) {
    if (const auto at = line.find(mark); at != std::string::npos) names.insert(line.substr(at + 2));
  }
  return names;
}

}  // namespace

Descriptor listen_as_run(pid_t client, const std::string& scheduler_job, std::uint64_t random) {
  return listen_locally(concat('\0', prefix_of_runs(), client, '.', digest_of(scheduler_job), '.', random),
                        SOCK_STREAM);
}

std::vector<RunAddress> own_runs(const std::string& scheduler_job) {
  std::vector<RunAddress> runs;
  for (const std::string& name : names_like_runs()) {
    const auto parts = split(name.substr(prefix_of_runs().size()), '.');
    if (parts.size() != 3 || (!scheduler_job.empty() && parts[1] != digest_of(scheduler_job))) continue;
    RunAddress run{whole_number<pid_t>(parts[0]).value_or(0), 0, '\0' + name};
    // Anybody can choose such a name. The call tells whose it is, and gives 0 for one of another PID namespace.
    run.head = listening_process(connect_locally(run.name, SOCK_STREAM | SOCK_NONBLOCK));
    if (run.head > 0) runs.push_back(std::move(run));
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
