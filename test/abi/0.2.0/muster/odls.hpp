// The odls framework: starts, signals, kills and reaps a host's ranks. Chosen once a host.
//
// The contract suite enforces the rules below. Shell scripts play the ranks.
// - launch() returns a Process, and does not call the exit handler itself.
// - The exit handler is called once, with the rank's own status.
// - The rank gets the command's arguments, variables and directory unchanged.
// - The rank gets the command's descriptors.
// - The Process has a pid, and a signal ends the rank with its children, by that signal or with 128 plus its number.
// - Dropping the Process kills the rank and its children, and the exit handler is not called.
// - A missing program gives status 127, thrown or as the rank's exit.
#pragma once

#include <muster/component.hpp>
#include <muster/job.hpp>

namespace muster {

struct RankLaunch {
  /// The job outlives the rank's Process.
  const Job& job;
  Rank rank;
  /// What Odls::launch_data() returned on the head, if the head chose a component of the same name. Valid until
  /// launch() returns.
  BytesView launch_data;
  /// Ready to run: streams, binding and wire-up are in place. Its descriptors stay open until launch() returns.
  Command command;
};

/// The daemon signals and kills ranks through the Process that launch() returns. Messages to ranks, and the check that
/// they finalize, go through the pmi framework instead. Job::host_of tells which daemon has which rank.
class Odls : public Component {
 public:
  static constexpr const char* framework = "odls";
  static constexpr std::uint32_t framework_version = 1;

  /// Called once a job, on the head: data for the launch message, which each host's launch() gets as
  /// RankLaunch::launch_data.
  virtual Bytes launch_data(const Job& /*job*/) { return {}; }
  /// Starts one rank, or throws, which fails the job. The handler is called once, from the loop. The component outlives
  /// the Process.
  virtual std::unique_ptr<Process> launch(RankLaunch launch, ExitHandler on_exit) = 0;
};

}  // namespace muster
