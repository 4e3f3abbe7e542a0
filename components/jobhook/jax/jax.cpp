// Lets jax.distributed.initialize() find its coordinator, its rank and its GPUs.
#include <array>
#include <muster/jobhook.hpp>

namespace muster::jobhook_jax {
namespace {

constexpr auto parameters = std::to_array<muster_parameter>(
    {{"env", MUSTER_BOOLEAN, "false", "Make jax.distributed.initialize() work with no arguments", "--jax-env"}, {}});

constexpr const char* address_variable = "JAX_COORDINATOR_ADDRESS";

/// Whether the user has set the variable for this job. A value that is merely inherited is left over from another run.
bool is_given(hook::Job job, hook::Command command, const char* variable) {
  return job.gives(variable) && command.getenv(variable);
}

std::string own_coordinator(hook::Job job, hook::Command command) {
  const std::string address = job.coordinator().address;
  return concat(address.find(':') != std::string::npos ? concat('[', address, ']') : address, ':',
                command.getenv("JAX_COORDINATOR_PORT").value_or(concat(job.coordinator().port)));
}

struct Jax {
  static bool wants(hook::Job job) { return job.parameter_number("env") != 0; }

  static void job_submitted(hook::Job job) {
    for (const hook::Command program : job.programs()) {
      if (!is_given(job, program, address_variable)) job.need_coordinator();
      if (job->has_devices != 0) program.setenv("MUSTER_GPU_VISIBILITY", "all");
    }
  }

  static void rank_starting(hook::Job job, hook::Rank rank) {
    const hook::Command command = rank.command();
    if (!is_given(job, command, address_variable)) command.setenv(address_variable, own_coordinator(job, command));
    // JAX has no variables of its own for the rank and the size. It reads Open MPI's if it finds this one.
    const std::string coordinator = command.getenv(address_variable).value_or("");
    command.setenv("OMPI_MCA_orte_hnp_uri",
                   concat("4096.0;tcp", coordinator.starts_with('[') ? "6" : "", "://", coordinator));
    // Left alone, JAX takes only the GPU whose index is the local rank.
    const auto gpus = command.getenv("MUSTER_LOCAL_GPUS");
    if (gpus && !is_given(job, command, "JAX_LOCAL_DEVICE_IDS")) command.setenv("JAX_LOCAL_DEVICE_IDS", *gpus);
  }
};

}  // namespace

MUSTER_JOBHOOK_CLASS(jax, Jax, .priority = 60, .summary = "tells JAX of its coordinator and its GPUs",
                     .parameters = parameters.data());

}  // namespace muster::jobhook_jax
