// Starts a daemon's children through the plm, and sees that each reports in time.
#pragma once

#include <span>

#include "framework/mca/registry.hpp"
#include "runtime/link/switchboard.hpp"
#include "runtime/overlay/tree.hpp"

namespace muster::overlay {

/// What a daemon passes on to those that it starts.
struct Heritage {
  Bytes key;
  protocol::Charter charter;
  /// This loop's time when the head started.
  Duration epoch{};
};

std::vector<Host> hosts_of(const protocol::Branch& branch);

class Launcher {
 public:
  Launcher(mca::Registry& registry, link::Switchboard& switchboard, Tree& tree, const Heritage& heritage)
      : registry_(registry), switchboard_(switchboard), tree_(tree), heritage_(heritage) {}

  /// An agent has ended.
  Callback on_agent_ended;

  enum class Shape : std::uint8_t { tree, flat };
  /// Starts daemons with the ids from `first` on. A failure is reported through Tree::drop_child.
  void start(DaemonId first, std::span<const Host> hosts, Shape shape, const Environment& prompting = {});
  void accept(const protocol::Claim& claim, std::unique_ptr<link::Link> link);

  /// Ends the agent of a child that is lost.
  void abandon(DaemonId child);
  void abandon_unreported();
  bool has_agents() const { return running_agents_ > 0; }

 private:
  enum class State : std::uint8_t { awaited, reported, given_up };

  struct Child {
    DaemonId id = 0;
    Host host;
    protocol::Branch branch;
    State state = State::awaited;
    Descriptor from_daemon;
    Descriptor to_daemon;
    Handle answering;
  };

  struct Launch {
    std::vector<Child> children;
    Duration began{};
    Handle deadline;
    std::unique_ptr<Agents> agents;
  };

  void divide(Launch& launch, DaemonId first, std::span<const Host> hosts, std::size_t most_children);
  DaemonLaunch describe(Launch& launch, const Environment& prompting);
  void offer_streams(Child& child, Descriptor from_daemon, Descriptor to_daemon);
  void give_up(Child& child, LaunchStep step, const Error& why);
  void time_out(Launch& launch);
  static void settle(Child& child, State state);

  mca::Registry& registry_;
  link::Switchboard& switchboard_;
  Tree& tree_;
  const Heritage& heritage_;
  std::vector<std::unique_ptr<Launch>> launches_;
  std::size_t running_agents_ = 0;
};

}  // namespace muster::overlay
