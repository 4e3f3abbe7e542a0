// Before a batch runs: waits for the hosts, and has the head try each different placement once, so that a line that can
// never fit is refused before any job has started.
#pragma once

#include "runtime/cli/batch/job_list.hpp"
#include "runtime/cli/session/session.hpp"

namespace muster::cli {

class BatchPreflight {
 public:
  /// Calls `on_passed`, or fails the session.
  BatchPreflight(Session& session, const JobList& jobs, std::uint32_t min_hosts, Callback on_passed);

  void take(const protocol::client::Event& event);
  bool is_over() const { return phase_ == Phase::over; }

 private:
  enum class Phase : std::uint8_t { awaiting_hosts, trying_placements, over };

  void take(const protocol::client::Finished& finished);
  void try_next();
  void pass();

  Session& session_;
  const JobList& jobs_;
  bool tolerates_losses_;
  Callback on_passed_;
  Phase phase_ = Phase::awaiting_hosts;
  std::size_t next_sample_ = 0;
};

}  // namespace muster::cli
