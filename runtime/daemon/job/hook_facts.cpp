#include "runtime/daemon/job/hook_facts.hpp"

#include <array>

namespace muster::daemon {

HookFacts::HookFacts(const Assignment& job) : job_(job) {
  constexpr std::array vendors{"nvidia", "amd", "intel"};
  for (const RankDevices& has : job.devices) {
    std::string& list = gpus_.emplace_back();
    for (const auto gpu : has.gpus) list += (list.empty() ? "" : ",") + job.host_devices().gpus.at(gpu).name;
    if (!list.empty()) gpu_vendor_ = vendors.at(static_cast<std::size_t>(job.host_devices().vendor));
  }
}

muster_job_facts HookFacts::of_job() const {
  const JobView& view = *job_.view;
  return {.id = job_.launch.number,
          .name = name_.c_str(),
          .parent = job_.launch.parents_number,
          .program_count = view.program_count(),
          .size = view.size(),
          .host_count = view.host_count(),
          .host = job_.host.c_str(),
          .local_size = job_.local_ranks.size(),
          .restart_count = job_.launch.restart_count,
          .max_restarts = job_.launch.spec.max_restarts,
          .has_devices = job_.has_devices ? 1 : 0,
          .host_rank = host_rank_,
          .gpu_vendor = gpu_vendor_};
}

muster_rank_facts HookFacts::of_rank(Rank rank) const {
  const std::uint32_t local = job_.local_ranks.count_below(rank);
  muster_rank_facts facts{.rank = rank, .local_rank = local, .program = job_.view->program_of(rank)};
  if (job_.devices.empty()) return facts;
  if (!gpus_[local].empty()) facts.gpus = gpus_[local].c_str();
  if (const auto nic = job_.devices[local].nic) {
    const Device& card = job_.host_devices().nics.at(*nic);
    facts.nic = card.name.c_str();
    facts.nic_port = card.port;
  }
  return facts;
}

/// Ranks with the same CPUs split their cores. An unbound rank gets one core if other jobs may share the host.
std::uint32_t HookFacts::cores_of(std::uint32_t local_rank) {
  if (!cores_.empty()) return cores_.at(local_rank);
  Hardware& hardware = job_.daemon.machine.hardware();
  const auto bindings = job_.view->layout().map.bindings_on(host_);
  for (const Binding& binding : bindings) {
    const IdSet cpus = binding.pus.empty() ? IdSet() : hardware.cpus_of(binding.pus);
    const auto is_usable = [&](const IdSet& core) { return !(cpus.empty() ? core : core & cpus).empty(); };
    const auto cores =
        cpus.empty() && job_.launch.spec.shares_hosts ? 1 : std::ranges::count_if(hardware.cores(), is_usable);
    const auto ranks = cpus.empty() ? std::ssize(bindings) : std::ranges::count(bindings, binding);
    cores_.push_back(static_cast<std::uint32_t>(std::max<std::ptrdiff_t>(cores / ranks, 1)));
  }
  return cores_.at(local_rank);
}

}  // namespace muster::daemon
