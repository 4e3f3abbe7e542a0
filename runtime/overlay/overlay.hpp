// All of one daemon's connections to the others: the tree, the side links, and the agents that grow it.
#pragma once

#include "runtime/overlay/keeper_desk.hpp"
#include "runtime/overlay/launcher.hpp"
#include "runtime/overlay/rendezvous.hpp"
#include "runtime/overlay/side_links.hpp"
#include "runtime/overlay/tree.hpp"

namespace muster::overlay {

class Overlay {
 public:
  Overlay(mca::Registry& registry, const Bytes& key);

  // On the head alone.
  /// Returns the worker's id, or nothing to refuse it. It may be asked again about the same worker.
  std::function<std::optional<DaemonId>(const protocol::Join&)> on_join;
  /// The daemon that the news is about may have come up since.
  std::function<void(DaemonId launcher, const protocol::LaunchFailed&)> on_launch_failed;
  /// See StepPlm::SignalHandler.
  std::function<void(DaemonId, int number, bool has_reached_ranks)> on_signal = [](auto... /*unheard*/) {};

  /// Takes this daemon's place in the DVM, which has run for `uptime`.
  void begin(DaemonId id, protocol::DvmIdentity identity, Duration uptime = {});
  /// On the head: returns where the other daemons reach it. It listens from the first call on.
  const link::Contact& listen();

  const protocol::DvmIdentity& identity() const { return config_.identity; }
  Shape shape() const { return config_.shape(); }
  Tree& tree() { return tree_; }
  SideLinks& side_links() { return side_links_; }
  Launcher& launcher() { return launcher_; }
  const KeeperDesk& keepers() const { return keepers_; }
  /// The time since the head started.
  Duration uptime() const { return loop_.now() - config_.epoch; }

  /// On the head: closes the routes to daemons that it has declared lost.
  void prune(const IdSet& lost);
  /// On the head: these daemons have answered through the tree.
  void hosts_up(const IdSet& daemons) { rendezvous_.hosts_up(daemons); }
  /// On every daemon that hears of a loss: ends the links and agents that served those daemons.
  void forget(const IdSet& lost);

  /// Tells the daemons below to end, and calls back when they and their agents have, or the time for that is over.
  /// `on_done` gets the daemons that are not known to have ended.
  void shut_down(std::function<void(const IdSet& lingering)> on_done);

 private:
  using Link = std::unique_ptr<link::Link>;

  void accept(Link link, BytesView bytes);
  void welcome(const protocol::Greeting& greeting, Link link);
  void attach(const protocol::Attach& caller, const protocol::Greeting& greeting, Link link);
  void accept_keeper(const protocol::PluginFault& fault, Link link);
  void refuse(Link link, const char* why);
  void take_note(DaemonId from, BytesView body);
  void report_failure(DaemonId id, const IdSet& branch, LaunchStep step, const Error& why);
  void tick_later();
  void finish_if_all_ended();
  void finish();

  mca::Registry& registry_;
  Loop& loop_;
  DvmConfig config_;
  link::Switchboard switchboard_;
  Tree tree_;
  SideLinks side_links_;
  Rendezvous rendezvous_;
  Launcher launcher_;
  KeeperDesk keepers_;
  /// Links whose last message may not have left. They are dropped at the next tick but one.
  std::array<std::vector<Link>, 2> closing_links_;
  Handle ticking_;
  std::function<void(const IdSet&)> on_shut_down_;
  Handle shutting_down_;
};

}  // namespace muster::overlay
