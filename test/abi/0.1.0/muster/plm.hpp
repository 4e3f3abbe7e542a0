// The plm framework: starts daemons on other hosts. Chosen once. Experimental.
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
};

struct DaemonLaunch {
  std::vector<Host> hosts;
  /// Run on each host with one more word that tells the daemon who it is: the host's index in `hosts`, or "env:NAME"
  /// if the variable NAME holds the host's name there.
  std::vector<std::string> command;
  /// For each daemon's standard input. It holds the key, so it goes nowhere else.
  Bytes briefing;
  /// Variables that let the agent ask the user for a password. If there are none, it must not ask.
  Environment prompting;

  /// Optional to call, once the briefing is written: hands over the daemon's standard output and input, which carry
  /// its link where no network does. Called again if the agent is started again.
  std::function<void(std::size_t host, Descriptor from_daemon, Descriptor to_daemon)> on_streams;
  /// The host's agent has ended, for whatever reason. Called once a host, from the loop. Muster shows the error, which
  /// should quote what the far side said, only if the daemon has not reported by then.
  std::function<void(std::size_t host, LaunchStep step, const Error& why)> on_ended;
};

/// The agents of one launch. Dropping it kills those that still run.
class Agents : public Interface {
 public:
  /// The host's daemon has reported.
  virtual void reported(std::size_t host) = 0;
  /// Gives the host up: ends its agent, and returns what that has said so far. on_ended() still follows.
  virtual std::string abandon(std::size_t host) = 0;
};

class Plm : public Component {
 public:
  static constexpr const char* framework = "plm";
  static constexpr std::uint32_t framework_version = 1;

  /// Whether daemons can start further daemons. If not, the head starts them all.
  virtual bool launches_trees() const = 0;
  /// Returns at once, and calls none of the launch's handlers before that.
  virtual std::unique_ptr<Agents> launch(DaemonLaunch launch) = 0;
};

}  // namespace muster
