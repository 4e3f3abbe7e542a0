// What a client asked to run: one job, and those that it spawns. They fail together, and have one status.
#pragma once

#include <functional>
#include <optional>

#include "runtime/head/session.hpp"

namespace muster::head {

struct Submission {
  std::weak_ptr<Session> client;
  client::Ticket ticket = 0;
  JobId first_job = 0;
  std::shared_ptr<const Environment> environment;
  /// 0 for none.
  Duration timeout{};
  Duration started{};

  /// The jobs that have not ended.
  IdSet jobs;
  /// The first failure, and whether the client has been shown it.
  std::optional<Error> failure;
  bool failure_reported = false;
  bool is_ending = false;
  /// Other clients' `wait` and `kill`.
  std::vector<std::function<void(const std::optional<Error>&)>> waiters;

  void tell(const client::Event& event) const { send_to(client, event); }
};

}  // namespace muster::head
