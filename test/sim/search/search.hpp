// The search for faults: a seed is drawn into a scenario, which is run on the simulator, and its history is judged.
#pragma once

#include "test/sim/search/scenario.hpp"

namespace muster::sim {

/// What was seen while a scenario ran.
struct History {
  /// A request that was never made has not finished.
  struct OfLeave {
    Outcome before;
    Outcome drain;
    std::optional<Outcome> grow;
    std::optional<Outcome> after;
  };

  /// The answer to AwaitHosts.
  Outcome launch;
  /// One for each of the scenario's jobs.
  std::vector<Outcome> jobs;
  std::vector<OfLeave> leaves;
  /// The far ends of the head's connections, if the hosts were up before any fault.
  std::optional<std::vector<std::string>> heads_peers;
  /// The head's list of hosts, and the hosts that had live ranks or a daemon, just before a stop that was not early.
  std::optional<protocol::client::HostTable> census;
  IdSet had_ranks;
  IdSet had_daemons;
  Duration stop_began{};
  bool stopped = false;
  /// The hosts that had a daemon or a rank long after the stop.
  IdSet leftovers;
  /// An exception, or a failed check of the simulator's, that cut the run short.
  std::optional<std::string> exception;
  std::string log;
};

struct Violation {
  /// One word, such as "hang".
  std::string invariant;
  std::string detail;
};

/// What a scenario may contain; each adds to the one before. An addition changes the timing of all else, so a seed that
/// has once failed is replayed with the repertoire in which it failed.
enum class Repertoire : std::uint8_t { plain, restarts, leaves };

Scenario draw_scenario(std::uint64_t seed, Repertoire repertoire = Repertoire::leaves);
History run(const Scenario& scenario);
/// The first invariant that is broken. Causes are looked for before their effects.
std::optional<Violation> judge(const Scenario& scenario, const History& history);

/// Lines for a person to read.
std::string account_of(const Scenario& scenario);
std::string account_of(const History& history);

/// Runs and judges it, and fails the test with the account if an invariant is broken.
void check_scenario(const Scenario& scenario);

}  // namespace muster::sim
