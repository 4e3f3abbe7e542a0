// How a user's other commands find the private head of a `muster run` on this host. It listens on an abstract socket,
// which costs no file and goes with the process. The name has the client's pid, a digest of the scheduler's job that it
// runs in, and a random part so that no other user can take it first.
#pragma once

#include <muster/descriptor.hpp>
#include <string>
#include <vector>

namespace muster::cli {

struct RunAddress {
  pid_t client = 0;
  pid_t head = 0;
  std::string name;
};

Descriptor listen_as_run(pid_t client, const std::string& scheduler_job, std::uint64_t random);
/// This user's runs, by ascending pid. With a scheduler's job, only the runs inside that job.
std::vector<RunAddress> own_runs(const std::string& scheduler_job = {});
/// The run whose client or head has that pid, or for 0 the only run. Otherwise throws a usage error that lists the
/// runs.
RunAddress choose_run(const std::vector<RunAddress>& runs, pid_t pid);

}  // namespace muster::cli
