// Gives the ranks the variables of torchrun, which PyTorch, Lightning, accelerate and DeepSpeed read.
#include <array>
#include <muster/jobhook.hpp>

namespace muster::jobhook_torch {
namespace {

constexpr auto parameters = std::to_array<muster_parameter>(
    {{"env", MUSTER_BOOLEAN, "false", "Set RANK, WORLD_SIZE, MASTER_ADDR and all else that torchrun sets",
      "--torch-env"},
     {}});

bool is_loopback(const std::string& address) {
  return address.starts_with("localhost") || address.starts_with("127.") || address == "::1" || address == "0.0.0.0";
}

void set_ranks(hook::Job job, hook::Rank rank) {
  const auto set = [&](std::initializer_list<const char*> names, std::uint32_t number) {
    for (const char* name : names) rank.command().setenv(name, concat(number));
  };
  set({"RANK", "ROLE_RANK"}, rank->rank);
  set({"WORLD_SIZE", "ROLE_WORLD_SIZE"}, job->size);
  set({"LOCAL_RANK"}, rank->local_rank);
  set({"LOCAL_WORLD_SIZE"}, job->local_size);
  set({"GROUP_RANK", "NODE_RANK"}, job->host_rank);
  set({"GROUP_WORLD_SIZE"}, job->host_count);
  set({"TORCHELASTIC_RESTART_COUNT"}, job->restart_count);
  set({"TORCHELASTIC_MAX_RESTARTS"}, job->max_restarts);
}

/// The user's own address wins. But one that is merely inherited may be left over from a run on one host, or name a
/// host that a restart has replaced. On the head the hosts are not known yet.
bool has_usable_address(hook::Job job, hook::Command command) {
  const auto address = command.getenv("MASTER_ADDR").value_or("");
  const bool is_doubtful = job->restart_count > 0 || (job->host_count != 1 && is_loopback(address));
  return !address.empty() && (!is_doubtful || job.gives("MASTER_ADDR"));
}

struct Torch {
  static bool wants(hook::Job job) { return job.parameter_number("env") != 0; }

  static void job_submitted(hook::Job job) {
    for (const hook::Command program : job.programs()) {
      if (!has_usable_address(job, program) || !program.getenv("MASTER_PORT")) job.need_coordinator();
      // Programs call set_device(LOCAL_RANK).
      if (job->has_devices != 0) program.setenv("MUSTER_GPU_VISIBILITY", "all");
    }
  }

  static void rank_starting(hook::Job job, hook::Rank rank) {
    const hook::Command command = rank.command();
    set_ranks(job, rank);
    if (!has_usable_address(job, command)) command.setenv("MASTER_ADDR", job.coordinator().address);
    if (!command.getenv("MASTER_PORT")) command.setenv("MASTER_PORT", concat(job.coordinator().port));
    // Lightning goes by this one, and would otherwise start ranks of its own. It stays the same over restarts.
    const std::string_view name = job->name;
    command.setenv("TORCHELASTIC_RUN_ID", concat(name.substr(0, name.find('@')), '-', job->id));
    // Or else rank 0 would wait for torchrun to serve the store.
    command.setenv("TORCHELASTIC_USE_AGENT_STORE", "False");
    command.set_default("TORCHELASTIC_ERROR_FILE", "");
    command.set_default("ROLE_NAME", "default");
    command.set_default("TORCH_NCCL_ASYNC_ERROR_HANDLING", "1");
    command.set_default("OMP_NUM_THREADS", concat(rank.cores()));
    // torchrun starts Python with -u.
    command.set_default("PYTHONUNBUFFERED", "1");
  }
};

}  // namespace

MUSTER_JOBHOOK_CLASS(torch, Torch, .priority = 62, .summary = "gives the ranks torchrun's variables",
                     .parameters = parameters.data());

}  // namespace muster::jobhook_torch
