// The plm framework: starts daemons on other hosts. Chosen once.
//
// The contract suite enforces the rules below. Shell scripts play the daemons. Inside a scheduler's allocation they run
// on its hosts, which must see the working directory. Elsewhere the hosts are localhost and 127.0.0.1, and the PATH of
// the Context's environment has a stand-in for `ssh`; bring your own for another agent.
// - on_ended is called once for each host.
// - launch() returns Agents, and does not call on_ended itself.
// - Each host runs the command's words unchanged, and one more that tells it who it is; on_ended follows.
// - Unless it travels by file, the whole briefing reaches each daemon, even if it is larger than a pipe.
// - For a daemon that fails, on_ended gives a cause, unless the agent had detached.
// - abandon() leads to on_ended, but does not call it itself.
// - While a daemon runs, on_ended comes only with LaunchStep::detached.
// - A host may be abandoned as soon as launch() has returned, and on_ended still follows.
// - Once the Agents are dropped, on_ended is not called.
#pragma once

#include <muster/component.hpp>
#include <muster/ras.hpp>
#include <string>
#include <vector>

namespace muster {

/// How far a daemon's start got.
enum class LaunchStep : std::uint8_t {
  name,        ///< finding the host
  login,       ///< running a command there
  daemon,      ///< starting Muster there
  connection,  ///< the daemon's link back
  detached,    ///< no failure: the agent has returned, and left the daemon to start by itself
};

struct DaemonLaunch {
  std::vector<Host> hosts;
  /// Run on each host with one more word that tells the daemon who it is: the host's index in `hosts`, or "env:NAME"
  /// if the variable NAME holds the host's name there.
  std::vector<std::string> command;
  /// What a daemon needs to connect: write it to each daemon's standard input. It holds the secret key, so it must go
  /// nowhere else. Empty if it travels by file, as for a StreamlessPlm.
  Bytes briefing;
  /// Variables that let the agent ask the user for a password. If there are none, the agent must not ask.
  Environment prompting;

  /// The component may call this once it has written the briefing. It hands over the daemon's standard output and
  /// input, which carry the daemon's link where no network does. Call it again if the agent is started again.
  std::function<void(std::size_t host, Descriptor from_daemon, Descriptor to_daemon)> on_streams;
  /// Call this once for each host, from the loop, when its agent has ended for whatever reason. The error should quote
  /// what the remote side printed. Muster shows it only if the daemon has not reported by then. With
  /// LaunchStep::detached, Muster shows nothing and goes on waiting for the daemon.
  std::function<void(std::size_t host, LaunchStep step, const Error& why)> on_ended;
};

/// The agents of one launch: the programs, such as ssh, that start the daemons. Dropping this kills those that still
/// run.
class Agents : public Interface {
 public:
  /// Called when the host's daemon has connected to Muster.
  virtual void reported(std::size_t host) = 0;
  /// Gives the host up: ends its agent, and returns what the agent has printed so far. on_ended() still follows, unless
  /// it has come already.
  virtual std::string abandon(std::size_t host) = 0;
};

class Plm : public Component {
 public:
  static constexpr const char* framework = "plm";
  static constexpr std::uint32_t framework_version = 1;

  /// Whether daemons can start further daemons. If not, the head starts them all.
  virtual bool launches_trees() const = 0;
  /// Returns at once, and calls none of the launch's handlers before it has returned.
  virtual std::unique_ptr<Agents> launch(DaemonLaunch launch) = 0;
};

/// Derive from this extension instead of Plm if your agent passes no standard input on. Muster then puts the briefing
/// into a private file in plm_base_briefing_dir, which the hosts must share, names that file in the launch's command,
/// and removes it when no daemon is awaited any more. The daemons use neither their standard input nor their output.
class StreamlessPlm : public Plm {
 public:
  static constexpr const char* extension_name = "muster.plm.streamless.1";

  /// Override this in a component whose agent passes standard input on in some cases.
  virtual bool briefs_by_file() const { return true; }

  void* find_extension(std::string_view name) override { return name == extension_name ? this : nullptr; }
};

/// Derive from this extension instead of Plm if the daemons run as a step of a SchedulerRas's job, as under srun.
/// - The head's own host is launched like any other, unless it is the only one. So all ranks are in the step.
/// - A daemon starts with the Context's environment. Variables that differ there count as its host's own, and reach
///   the ranks.
class StepPlm : public Plm {
 public:
  static constexpr const char* extension_name = "muster.plm.step.1";

  /// The scheduler has sent the step a signal on that host of the launch. `has_reached_ranks` says whether the ranks
  /// there have got it too.
  using SignalHandler = std::function<void(std::size_t host, int number, bool has_reached_ranks)>;

  /// Implement this instead of launch().
  virtual std::unique_ptr<Agents> launch_step(DaemonLaunch launch, SignalHandler on_signal) = 0;
  /// Called instead of launch_step() if the head's host is the only one. Starts a step that runs no daemon, and only
  /// receives the scheduler's signals until it is abandoned. Returns null if no such step is needed.
  virtual std::unique_ptr<Agents> listen(DaemonLaunch launch, SignalHandler on_signal) = 0;

  std::unique_ptr<Agents> launch(DaemonLaunch launch) final {
    return launch_step(std::move(launch), [](auto... /*unheard*/) {});
  }
  void* find_extension(std::string_view name) override { return name == extension_name ? this : nullptr; }
};

}  // namespace muster
