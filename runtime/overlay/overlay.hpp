// All of one daemon's connections to the others: the tree, the links beside it, and the agents that grow it.
#pragma once

#include "runtime/overlay/launcher.hpp"
#include "runtime/overlay/side_links.hpp"
#include "runtime/overlay/tree.hpp"

namespace muster::overlay {

class Overlay {
 public:
  Overlay(mca::Registry& registry, const Bytes& key);

  /// On the head: a Rejoin or a Join has come.
  std::function<void(const protocol::Greeting&, std::unique_ptr<link::Link>)> on_newcomer;

  Heritage& heritage() { return heritage_; }
  link::Switchboard& switchboard() { return switchboard_; }
  Tree& tree() { return tree_; }
  SideLinks& side_links() { return side_links_; }
  Launcher& launcher() { return launcher_; }
  /// The time since the head started.
  Duration uptime() const { return loop_.now() - heritage_.epoch; }

  /// Tells the daemons below to end, and calls back when they and their agents have, or have had their time.
  void shut_down(Callback on_done);

 private:
  void accept(std::unique_ptr<link::Link> link, BytesView greeting);
  void tick();
  void finish_if_alone();

  Loop& loop_;
  Log& log_;
  Duration host_timeout_;
  Heritage heritage_;
  link::Switchboard switchboard_;
  Tree tree_;
  SideLinks side_links_;
  Launcher launcher_;
  Handle ticking_;
  Callback on_shut_down_;
  Handle shutting_down_;
};

}  // namespace muster::overlay
