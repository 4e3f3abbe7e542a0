// A simulated host: what lies below one real daemon, and the daemon's registry.
#pragma once

#include <memory>
#include <optional>

#include "framework/mca/registry.hpp"
#include "framework/os/no_processes.hpp"
#include "runtime/daemon/machine.hpp"
#include "runtime/daemon/worker.hpp"
#include "test/sim/network.hpp"

namespace muster::sim {

class Cluster;
class SimulatedStreams;
class SimulatedWireUp;

/// Simulated components find their computer behind Context::processes().
class Computer final : public NoProcesses {
 public:
  Computer(Cluster& owner, Node& own_node, std::uint32_t cores);
  ~Computer() override;

  static constexpr std::uint64_t memory = std::uint64_t{8} << 30;
  static constexpr pid_t pid_of_rank_0 = 2;

  static Computer& of(Context& context) { return dynamic_cast<Computer&>(context.processes()); }

  /// Gives the host a registry, as starting a Muster process does.
  mca::Registry& boot(mca::Settings settings);
  daemon::Machine& machine() { return *machine_; }

  /// Starts the daemon, as a launch agent does. `on_gone` is called when it has exited or was killed.
  void start_daemon(BytesView briefing, std::uint32_t index, Callback on_gone);
  /// As SIGKILL to the daemon, whose keeper then ends the ranks.
  void kill();
  bool runs_daemon() const { return worker_ != nullptr; }

  enum class Login : std::uint8_t { works, refused, hangs, only_from_head };

  Cluster& cluster;
  Node& node;
  Login login = Login::works;
  std::uint32_t live_ranks = 0;
  /// How long its pmi sessions take to open and to close.
  Duration opening_time{};
  Duration closing_time{};
  /// If it is not zero, they hear of a finalize only so long after the rank's exit.
  Duration reading_time{};
  /// The events and the lost relatives that those sessions have heard of, a line each.
  std::string heard;

  /// The streams and the session of the rank that is being launched.
  SimulatedStreams* next_streams = nullptr;
  SimulatedWireUp* next_wire_up = nullptr;

 private:
  void run_daemon(BytesView input, std::uint32_t index);

  mca::Services services_;
  std::unique_ptr<daemon::Machine> machine_;
  std::optional<mca::Registry> registry_;
  std::unique_ptr<daemon::Worker> worker_;
  Callback on_gone_;
};

/// The components plm/simulated, odls/simulated and pmi/simulated.
extern const ComponentDescriptor simulated_plm;
extern const ComponentDescriptor simulated_odls;
extern const ComponentDescriptor simulated_pmi;

std::unique_ptr<daemon::RankStreams> open_simulated_streams(Computer& computer, daemon::RankStreams::Handlers handlers);

}  // namespace muster::sim
