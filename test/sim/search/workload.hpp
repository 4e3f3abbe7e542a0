// A job of a scenario: what its ranks and its client do, and what must come of it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "test/sim/cluster/script.hpp"

namespace muster::sim {

/// The head's host is 0, and nN is N. It is also the id of the host's daemon.
using HostNumber = std::uint32_t;

/// Longer than any scenario lasts.
inline constexpr Duration for_good = std::chrono::hours(1);

/// One thing that a job does. It begins at its time, or as soon after that as the job can.
struct Round {
  enum class Kind : std::uint8_t {
    fence,
    barrier,
    print,        ///< each rank writes `lines`
    input,        ///< the client sends `lines`, which the ranks that read input echo at their end
    names,        ///< `rank` publishes a name that all look up, and two values that it alone looks up, once each
    fetch,        ///< each rank gets the next one's data
    spawn,        ///< `rank` starts a job on `host`
    signal_rank,  ///< the client signals `rank`
    signal_job,
    forward,  ///< the client signals all of its jobs
  };

  Kind kind;
  Duration at{};
  Rank rank = 0;
  std::uint32_t lines = 0;
  HostNumber host = 0;

  bool signals(Rank whom) const {
    return kind == Kind::signal_job || kind == Kind::forward || (kind == Kind::signal_rank && rank == whom);
  }
};

struct Workload {
  static constexpr int quitters_status = 9;

  /// Among the scenario's jobs, from 0.
  std::uint32_t number = 0;
  Duration submitted{};
  /// In ascending order.
  std::vector<HostNumber> hosts;
  std::uint32_t ranks_per_host = 1;
  /// In the order of their times.
  std::vector<Round> rounds;
  /// If false, rank 0 alone reads it.
  bool all_read_input = false;
  bool keep_going = false;
  /// This rank ends with `quitters_status`.
  std::optional<Rank> quitter;
  /// Its one rank never ends, so the job's end shows when its host was reported lost.
  bool is_witness = false;
  std::uint32_t max_restarts = 0;
  /// The quitter fails in this many attempts.
  std::uint32_t quits = 1;
  /// Further hosts that --host names after `hosts`. The ranks fill `hosts`, so these are left as spares.
  std::vector<HostNumber> spares;

  /// What a round of spawning starts.
  static Workload spawned_on(HostNumber host);

  std::uint32_t size() const { return static_cast<std::uint32_t>(hosts.size()) * ranks_per_host; }
  std::uint32_t count(Round::Kind kind) const;
  /// As --host takes them.
  std::string host_option() const;
  /// A real-time signal of its own, so that it can tell what was forwarded for another job's sake.
  int signal() const { return 34 + static_cast<int>(number); }
  /// `child` names the program that the job spawns.
  std::vector<Step> steps_of(Rank rank, const std::string& child = {}) const;

  int status() const { return quitter && quits > max_restarts ? quitters_status : 0; }
  Bytes input() const;
  Bytes output_of(Rank rank) const;
  std::uint32_t signals_to(Rank rank) const;

 private:
  bool reads_input(Rank rank) const { return count(Round::Kind::input) > 0 && (all_read_input || rank == 0); }
  std::uint32_t lines(Round::Kind kind) const;
};

inline Bytes input_line(std::uint32_t number) { return concat("input line ", number, '\n'); }

}  // namespace muster::sim
