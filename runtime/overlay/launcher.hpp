// Starts daemons through the plm, and sees that each reports in time. Rendezvous gets each to its parent.
#pragma once

#include <span>
#include <unordered_map>

#include "framework/mca/registry.hpp"
#include "runtime/link/switchboard.hpp"
#include "runtime/overlay/briefing_file.hpp"
#include "runtime/overlay/dvm_config.hpp"

namespace muster::overlay {

std::vector<Host> hosts_of(const protocol::Branch& branch);

class Launcher {
 public:
  struct Handlers {
    /// A daemon has not reported, and never will. It was to start `branch`.
    std::function<void(DaemonId id, const IdSet& branch, LaunchStep step, const Error& why)> on_failed;
    /// An agent has ended with its daemon, whether that had reported or not.
    std::function<void(DaemonId id, LaunchStep step, const Error& why)> on_agent_ended;
    /// has_agents() has become false.
    Callback on_idle;
    /// See StepPlm::SignalHandler.
    std::function<void(DaemonId id, int number, bool has_reached_ranks)> on_signal;
  };

  Launcher(mca::Registry& registry, link::Switchboard& switchboard, const DvmConfig& config, Handlers handlers)
      : registry_(registry), switchboard_(switchboard), config_(config), handlers_(std::move(handlers)) {}

  void set_id(DaemonId own_id) { own_id_ = own_id; }
  /// Starts the daemons below `parent`, whose ids follow its own: only its children, if they can start the rest.
  void start_below(DaemonId parent, std::span<const Host> hosts, const Environment& prompting = {});
  /// Starts a daemon on each of these hosts from here, with the ids from `first` on.
  void start_each(DaemonId first, std::span<const Host> hosts, const Environment& prompting);
  /// Whether the plm makes a step of a scheduler's job: see StepPlm.
  bool launches_steps() { return step_plm() != nullptr; }
  /// For a head that has no other host: starts a step that only receives the scheduler's signals. If that fails, the
  /// jobs only miss the scheduler's signals.
  void listen_for_signals(const Host& own);
  /// The part of the daemon's Welcome that only its launcher knows. Nothing if no such daemon is wanted.
  std::optional<protocol::Welcome> accept(const protocol::LaunchReport& report);

  /// The daemons that were started from here.
  const IdSet& started() const { return started_; }
  /// Ends the agents of daemons that are lost, and returns what the last of them has said.
  std::string abandon(const IdSet& daemons);
  void abandon_unreported();
  /// Also true while a briefing's file is yet to be removed.
  bool has_agents() const { return running_agents_ > 0; }

 private:
  enum class State : std::uint8_t { awaited, reported, given_up };

  struct Login {
    DaemonId id = 0;
    Host host;
    protocol::Branch branch;
    State state = State::awaited;
    /// Its agent has returned, and will not tell whether the daemon starts.
    bool is_detached = false;
    Descriptor from_daemon;
    Descriptor to_daemon;
    Handle answering;
  };

  struct Launch {
    /// By ascending id.
    std::vector<Login> logins;
    /// Made when the first daemon reports by its host's name.
    std::unordered_map<std::string_view, std::size_t> index_by_name;
    std::size_t awaited = 0;
    Duration began{};
    Handle deadline;
    std::string plm;
    std::unique_ptr<BriefingFile> file;
    /// Null until the file, if there is one, is written.
    std::unique_ptr<Agents> agents;
  };

  bool can_launch_trees();
  StepPlm* step_plm();
  void start(std::vector<Login> logins, const Environment& prompting);
  void brief_by_file(Launch& launch, Plm& plm, DaemonLaunch request);
  void start_agents(Launch& launch, Plm& plm, DaemonLaunch request);
  DaemonLaunch describe(Launch& launch, const Environment& prompting);
  void answer_on_streams(Login& login, Descriptor from_daemon, Descriptor to_daemon);
  void agent_ended(Launch& launch, Login& login, LaunchStep step, const Error& why);
  void count_ended_agent();
  static std::size_t index_of(Launch& launch, const protocol::LaunchReport& report);
  static std::string end_agent(Launch& launch, std::size_t index);
  void give_up(Launch& launch, Login& login, LaunchStep step, const Error& why) const;
  void give_up_all(Launch& launch, const Error& why) const;
  void time_out(Launch& launch);
  void start_listener(StepPlm& plm, const Host& own);
  static void end_wait(Launch& launch, Login& login, State state);

  mca::Registry& registry_;
  link::Switchboard& switchboard_;
  const DvmConfig& config_;
  Handlers handlers_;
  DaemonId own_id_ = protocol::head_id;
  std::vector<std::unique_ptr<Launch>> launches_;
  /// The timer that starts the listener. It is kept after it has fired, for as long as the listener is wanted.
  Handle listener_due_;
  std::unique_ptr<Agents> listener_;
  IdSet started_;
  std::size_t running_agents_ = 0;
};

}  // namespace muster::overlay
