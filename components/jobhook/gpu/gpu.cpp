// Tells each rank's libraries which GPUs and which network card it has been given.
#include <algorithm>
#include <array>
#include <muster/jobhook.hpp>

#include "framework/toolbox/words.hpp"

namespace muster::jobhook_gpu {
namespace {

using Names = std::vector<std::string>;

constexpr auto parameters = std::to_array<muster_parameter>(
    {{"visibility", MUSTER_ENUMERATION, "auto",
      "The GPUs that a rank sees: its own; its own first and then its peers'; or all, with its own at its local rank. "
      "auto is own, but all under --torch-env and --jax-env",
      "--gpu-visibility", "auto,own,first,all"},
     {"bind_nic", MUSTER_BOOLEAN, "false", "Have UCX and NCCL use only the network card nearest to each rank's GPU",
      "--bind-nic"},
     {}});

/// The variable in which another hook, such as torch or jax, says what `auto` is to mean.
constexpr const char* preference = "MUSTER_GPU_VISIBILITY";

/// The first GPU of each of the host's ranks, then the second of each, and so on.
Names gpus_of_all_ranks(hook::Job job) {
  std::vector<Names> lists;
  std::size_t longest = 0;
  for (std::uint32_t local = 0; const muster_rank_facts* peer = job.local_rank(local); ++local) {
    if (peer->gpus != nullptr) longest = std::max(longest, lists.emplace_back(split(peer->gpus, ',')).size());
  }
  Names all;
  for (std::size_t position = 0; position < longest; ++position) {
    for (const Names& list : lists) {
      if (position < list.size() && std::ranges::count(all, list[position]) == 0) all.push_back(list[position]);
    }
  }
  return all;
}

Names visible_gpus(hook::Job job, hook::Rank rank, const Names& own, const std::string& visibility) {
  if (visibility != "first" && visibility != "all") return own;
  Names all = gpus_of_all_ranks(job);
  if (visibility == "all") {
    // No GPU may be listed twice, so where ranks share them the index is the local rank modulo their number.
    std::swap(*std::ranges::find(all, own.front()), all[rank->local_rank % all.size()]);
    return all;
  }
  std::erase_if(all, [&](const std::string& gpu) { return std::ranges::count(own, gpu) > 0; });
  all.insert(all.begin(), own.begin(), own.end());
  return all;
}

/// GPUs are numbered in PCI order, as by nvidia-smi and Slurm, unless an inherited list came with an order of its own.
void set_for_nvidia(hook::Command command, const Names& visible) {
  const bool has_own_order = command.getenv("CUDA_VISIBLE_DEVICES") && command.getenv("CUDA_DEVICE_ORDER");
  if (!has_own_order) command.setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
  command.setenv("CUDA_VISIBLE_DEVICES", join(visible, ","));
}

/// The other variables are unset, since they would filter ROCr's list a second time.
void set_for_amd(hook::Command command, const Names& visible) {
  command.setenv("ROCR_VISIBLE_DEVICES", join(visible, ","));
  for (const char* other : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"})
    command.unsetenv(other);
}

/// Muster numbers whole GPUs. Any hierarchy but COMPOSITE would take those numbers for tiles.
void set_for_intel(hook::Command command, const Names& visible) {
  if (command.getenv("ZE_AFFINITY_MASK").value_or("").empty()) {
    if (const auto hierarchy = command.getenv("ZE_FLAT_DEVICE_HIERARCHY"); hierarchy && hierarchy != "COMPOSITE") {
      throw usage_error(
          concat("ZE_FLAT_DEVICE_HIERARCHY is ", *hierarchy, ", and nothing tells how many tiles there are"),
          "list the tiles in ZE_AFFINITY_MASK, or set it to COMPOSITE");
    }
    command.setenv("ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE");
    command.setenv("ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1");
  }
  command.setenv("ZE_AFFINITY_MASK", join(visible, ","));
}

/// Level Zero keeps its own order of the GPUs, whatever their order in the mask.
Names as_level_zero_orders(Names gpus) {
  std::ranges::sort(gpus, {},
                    [](const std::string& name) { return std::pair(std::min(name.find('.'), name.size()), name); });
  return gpus;
}

void show_gpus(hook::Job job, hook::Rank rank, const std::string& visibility) {
  const hook::Command command = rank.command();
  const std::string_view vendor = job->gpu_vendor;
  const Names own = split(rank->gpus, ',');
  Names visible = visible_gpus(job, rank, own, visibility);
  if (vendor == "nvidia") set_for_nvidia(command, visible);
  if (vendor == "amd") set_for_amd(command, visible);
  if (vendor == "intel") {
    set_for_intel(command, visible);
    if (const Names asked = std::exchange(visible, as_level_zero_orders(visible)); asked != visible && asked != own)
      job.log(verbosity::warning, "Level Zero does not reorder GPUs: rank ", rank->rank,
              " must go by MUSTER_LOCAL_GPUS");
  }
  Names indices;
  indices.reserve(own.size());
  for (const std::string& gpu : own) indices.push_back(concat(std::ranges::find(visible, gpu) - visible.begin()));
  command.setenv("MUSTER_LOCAL_GPUS", join(indices, ","));
}

/// UCX takes whole names with their port, and no wildcard. Without the = NCCL would take mlx5_1 for mlx5_10 too.
void bind_to_card(hook::Rank rank) {
  const hook::Command command = rank.command();
  const bool is_verbs = rank->nic_port != 0;
  command.setenv("UCX_NET_DEVICES", concat(rank->nic, is_verbs ? concat(':', rank->nic_port) : ""));
  command.setenv(is_verbs ? "NCCL_IB_HCA" : "NCCL_SOCKET_IFNAME", concat('=', rank->nic));
}

struct Gpu {
  bool has_missed_card;

  static bool wants(hook::Job job) {
    const bool is_on_head = job->local_size == 0;
    if (job->has_devices == 0 && is_on_head && job->parent == 0 &&
        (job.parameter("visibility") != "auto" || job.parameter_number("bind_nic") != 0))
      job.log(verbosity::warning, "--gpu-visibility and --bind-nic do nothing without --gpus-per-rank or --map-by gpu");
    return job->has_devices != 0;
  }

  void rank_starting(hook::Job job, hook::Rank rank) {
    std::string visibility = job.parameter("visibility");
    if (visibility == "auto") visibility = rank.command().getenv(preference).value_or("own");
    rank.command().unsetenv(preference);
    if (rank->gpus != nullptr) show_gpus(job, rank, visibility);

    // A rank that has a card and no GPU was mapped by that card.
    if (rank->gpus != nullptr && job.parameter_number("bind_nic") == 0) return;
    if (rank->nic != nullptr) return bind_to_card(rank);
    if (rank->gpus != nullptr && !std::exchange(has_missed_card, true))
      job.log(verbosity::warning, "--bind-nic: no fast network card is known to be near GPU ", rank->gpus);
  }
};

}  // namespace

MUSTER_JOBHOOK_CLASS(gpu, Gpu, .priority = 80, .summary = "shows each rank its GPUs and its network card",
                     .parameters = parameters.data());

}  // namespace muster::jobhook_gpu
