#include "runtime/daemon/job/assignment.hpp"

namespace muster::daemon {

Assignment::Assignment(DaemonContext& context, protocol::Launch message)
    : daemon(context),
      view(std::make_shared<const JobView>(std::move(message.layout), context.overlay.identity().instance,
                                           context.tree().id())),
      launch(std::move(message)),
      parameters(context.registry, launch.spec.settings, [&context, job = view->id()](const std::string& line) {
        context.tell_head(protocol::LogLine{job, line});
      }) {
  const auto programs = view->program_count();
  const auto local_host = view->local_host();
  Reader::require(local_host && launch.spec.programs.size() == programs && launch.cpus_per_rank.size() == programs &&
                      std::ranges::none_of(launch.spec.programs, [](const auto& one) { return one.arguments.empty(); }),
                  "a launch contradicts itself");
  host = view->host_name(*local_host);
  local_ranks = view->ranks_on(*local_host);
  for (protocol::DevicePattern& pattern : std::exchange(launch.devices, {})) {
    has_devices = true;
    if (pattern.hosts.contains(*local_host)) devices = std::move(pattern.ranks);
  }
  Reader::require(devices.empty() || (devices.size() == local_ranks.size() && daemon.devices.known()),
                  "a launch names devices that are not known");
}

RankEnvironment Assignment::environment() const {
  return {*view, launch, daemon.registry.services(), daemon.tree().id() == protocol::head_id,
          registry().settings().for_daemons()};
}

std::string Assignment::place_of(Rank rank) const {
  return concat("rank ", rank, view->parent() ? concat(" of spawned job ", id()) : "", " on ", host);
}

void Assignment::warn(const std::string& words) const {
  daemon.tell_head(protocol::LogLine{id(), "muster: warning: " + words});
}

}  // namespace muster::daemon
