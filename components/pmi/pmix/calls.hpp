// Carries out what a job's libpmix asks of the daemon.
#pragma once

#include "fences.hpp"

namespace muster::pmix {

/// One call. Visit the message with it; it answers when the daemon has.
struct Call {
  const Job& job;
  PmiServices& services;
  Fences& fences;
  ServerProcess& server;
  Tag tag;
  Buffer payload;

  void operator()(const Answer& /*not a call*/) const {}
  void operator()(const to_daemon::Fence& call) const;
  void operator()(const to_daemon::FenceOver& call) const;
  void operator()(const to_daemon::Fetch& call) const;
  void operator()(const to_daemon::Abort& call) const;
  void operator()(const to_daemon::Print& call) const;
  void operator()(const to_daemon::Publish& call) const;
  void operator()(const to_daemon::Unpublish& call) const;
  void operator()(const to_daemon::Lookup& call) const;
  void operator()(const to_daemon::Spawn& call) const;
  void operator()(const to_daemon::ListJobs& call) const;
  void operator()(const to_daemon::ListRanks& call) const;
};

}  // namespace muster::pmix
