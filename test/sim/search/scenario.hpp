// One trial of the search: a cluster, its jobs, and the faults that strike it. T stands for runtime_host_timeout.
#pragma once

#include "test/sim/cluster/cluster.hpp"
#include "test/sim/search/workload.hpp"

namespace muster::sim {

struct Fault {
  enum class Kind : std::uint8_t { reset, outage, freeze, kill };

  Kind kind = Kind::reset;
  HostNumber host = 0;
  /// The other end of a reset or an outage; none for all.
  std::optional<HostNumber> peer;
  Direction direction = Direction::both;
  Duration at{};
  /// 0 for a reset, and `for_good` for a kill.
  Duration length{};

  /// Its host will never be heard of again.
  bool is_fatal() const { return length == for_good && !peer; }
  /// The last moment at which it changes anything.
  Duration last_change() const { return length == for_good ? at : at + length; }
  bool separates(HostNumber one, HostNumber other) const;
};

/// A host that is drained under a job, and may then be taken back for another. No other job names it.
struct Leave {
  HostNumber host = 0;
  /// The drain and the grow each come at their time, or as soon after it as the step before allows.
  Duration drained{};
  std::optional<Duration> grown;
  Workload before;
  Workload after;
  /// The grow does not wait for the end of the drain.
  bool is_hasty = false;
};

struct Scenario {
  std::uint64_t seed = 0;
  Blueprint blueprint;
  std::uint32_t fan_out = 0;
  Duration host_timeout{};
  std::vector<Workload> jobs;
  std::vector<Leave> leaves;
  /// Faults that last at most longest_harmless() come in episodes that last no longer either, each followed by calm().
  std::vector<Fault> faults;
  /// When the DVM is stopped in the midst of its work. Without it, the stop comes when all jobs have finished.
  std::optional<Duration> early_stop;
  /// For a stop that is not early. Their times count from it.
  std::vector<Fault> faults_at_stop;

  Duration longest_harmless() const { return host_timeout * 4 / 5; }
  Duration calm() const { return host_timeout / 5; }
  /// Outlasts a slow login whose retransmissions run into one outage after another.
  Duration launch_timeout() const { return 8 * host_timeout; }
  Duration end_of_faults() const;

  /// Worked out apart from the runtime, which is judged by it.
  HostNumber parent_of(HostNumber host) const;
  /// The hosts that the runtime may give up: those that are cut off for too long, and those that cannot reach the head
  /// at some moment when their parent may already be lost or drained.
  IdSet may_be_lost() const;
};

}  // namespace muster::sim
