#include "runtime/head/launch_order.hpp"

#include "runtime/parsing/policy.hpp"

namespace muster::head {

namespace {

protocol::JobLayout layout_of(Dvm& dvm, JobId job, Submission& submission, const placement::Placement& placed) {
  protocol::JobLayout layout{job, placed.nodes, dvm.hosts.names_of(placed.nodes), placed.map, placed.program_sizes};
  layout.universe_size = std::max(dvm.hosts.pool().free_slots(), placed.map.size());
  layout.first_job = submission.main_job;
  layout.rank_offset = submission.ranks_started;
  submission.ranks_started += placed.map.size();
  for (std::uint32_t host = 0; host < placed.reservations.size(); ++host) {
    if (const auto first = placed.reservations[host].node_ranks.first; first > 0)
      layout.hosts_by_first_node_rank[first].insert(host);
  }
  return layout;
}

std::vector<protocol::DevicePattern> device_patterns(const placement::Placement& placed) {
  std::vector<protocol::DevicePattern> patterns;
  std::map<Bytes, std::size_t> positions;
  for (std::uint32_t host = 0; host < placed.reservations.size(); ++host) {
    const auto& devices = placed.reservations[host].devices;
    if (devices.empty()) continue;
    const auto [position, is_new] = positions.try_emplace(encode(devices), patterns.size());
    if (is_new) patterns.push_back({.ranks = devices});
    patterns[position->second].hosts.insert(host);
  }
  return patterns;
}

}  // namespace

protocol::Launch launch_order_for(Dvm& dvm, JobId job, Submission& submission, const client::Submit& request,
                                  const placement::Placement& placed, SpawnOrigin* origin) {
  protocol::Launch launch{.layout = layout_of(dvm, job, submission, placed),
                          .spec = request.spec,
                          .cpus_per_rank = placed.cpus_per_rank,
                          .devices = device_patterns(placed),
                          .number = submission.number_of(job),
                          .restart_count = submission.restart_count()};
  if (request.spec.forward_environment) launch.environment = *submission.environment;
  if (origin != nullptr) {
    launch.layout.universe_size = origin->universe_size;
    launch.layout.parent = origin->parent;
    launch.parents_number = submission.number_of(origin->parent.job);
    launch.inheritance = std::move(origin->inheritance);
  }
  for (std::uint32_t index = 0; index < request.placement.programs.size(); ++index) {
    auto policies = parsing::spell_policy(request.placement.programs[index]);
    if (policies != protocol::Policies()) launch.policies[index] = std::move(policies);
  }
  return launch;
}

}  // namespace muster::head
