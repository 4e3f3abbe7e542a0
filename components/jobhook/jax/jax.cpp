// Lets jax.distributed.initialize() find its coordinator, its rank and its GPUs.
#include <array>
#include <muster/jobhook.hpp>

namespace muster::jobhook_jax {
namespace {

constexpr auto parameters = std::to_array<muster_parameter>(
    {{"env", MUSTER_BOOLEAN, "false", "Make jax.distributed.initialize() work with no arguments", "--jax-env"}, {}});

struct Jax {
  static bool wants(hook::Job job) { return job.number("env") != 0; }

  static void job_submitted(hook::Job job) {
    job.need_coordinator();
    for (const hook::Command program : job.programs()) {
      if (job->has_devices != 0) program.setenv("MUSTER_GPU_VISIBILITY", "all");
    }
  }

  static void rank_starting(hook::Job job, hook::Rank rank) {
    const hook::Command command = rank.command();
    const std::string address = job.coordinator().address;
    const bool is_ipv6 = address.find(':') != std::string::npos;
    const std::string port = command.getenv("JAX_COORDINATOR_PORT").value_or(concat(job.coordinator().port));
    const std::string coordinator = concat(is_ipv6 ? concat('[', address, ']') : address, ':', port);
    if (!job.gives("JAX_COORDINATOR_ADDRESS")) command.setenv("JAX_COORDINATOR_ADDRESS", coordinator);
    // JAX has no variables of its own for the rank and the size. It reads Open MPI's if it finds this one.
    command.setenv("OMPI_MCA_orte_hnp_uri", concat("4096.0;tcp", is_ipv6 ? "6" : "", "://", coordinator));
    // Left alone, it takes one GPU: that with the index of the local rank.
    const auto gpus = command.getenv("MUSTER_LOCAL_GPUS");
    if (gpus && !job.gives("JAX_LOCAL_DEVICE_IDS")) command.setenv("JAX_LOCAL_DEVICE_IDS", *gpus);
  }
};

}  // namespace

MUSTER_JOBHOOK_CLASS(jax, Jax, .priority = 60, .summary = "tells JAX of its coordinator and its GPUs",
                     .parameters = parameters.data());

}  // namespace muster::jobhook_jax
