// What the launch message asks of this host. All parts of a LocalJob read it, and only hooks change it.
#pragma once

#include "runtime/daemon/context.hpp"
#include "runtime/job/job_parameters.hpp"
#include "runtime/job/job_view.hpp"
#include "runtime/job/rank_environment.hpp"

namespace muster::daemon {

struct Assignment {
  /// Throws if the message contradicts itself.
  Assignment(DaemonContext& context, protocol::Launch message);

  DaemonContext& daemon;
  std::shared_ptr<const JobView> view;
  /// Its layout has been moved to `view`, and its devices to `devices`.
  protocol::Launch launch;
  JobParameters parameters;
  std::string host;
  IdSet local_ranks;
  /// Whether any rank of the job, on any host, has devices.
  bool has_devices = false;
  /// By local rank. Empty if no rank here has any.
  std::vector<RankDevices> devices;

  JobId id() const { return view->id(); }
  /// What `devices` points into, if it is not empty.
  const Devices& host_devices() const { return daemon.devices.known().value(); }
  mca::Registry& registry() const { return parameters.registry(); }
  const protocol::Program& program_of(Rank rank) const { return launch.spec.programs[view->program_of(rank)]; }
  const std::string& program_name_of(Rank rank) const { return program_of(rank).arguments[0]; }
  RankEnvironment environment() const;
  /// "rank 2 on n1".
  std::string place_of(Rank rank) const;
  /// For this job's client alone.
  void warn(const std::string& words) const;
};

}  // namespace muster::daemon
