// Gives a job a TMPDIR of its own on each host. Muster removes a hook's folder, also if the daemon is killed.
#include <array>
#include <muster/jobhook.hpp>

namespace muster::jobhook_tmpdir {
namespace {

constexpr auto parameters = std::to_array<muster_parameter>(
    {{"private", MUSTER_BOOLEAN, "false", "Give the job a TMPDIR of its own on each host, which goes with the job",
      "--private-tmp"},
     {}});

struct Tmpdir {
  static bool wants(hook::Job job) { return job.parameter_number("private") != 0; }

  static void job_starting(hook::Job job) {
    const std::string folder = job.directory();
    for (const hook::Command program : job.programs()) program.setenv("TMPDIR", folder);
  }
};

}  // namespace

MUSTER_JOBHOOK_CLASS(tmpdir, Tmpdir, .priority = 70, .summary = "gives a job its own TMPDIR",
                     .parameters = parameters.data());

}  // namespace muster::jobhook_tmpdir
