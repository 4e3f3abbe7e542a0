// Links beside the tree, opened when a collective first needs them. The two ends swap their contacts through the tree,
// and only the lower id dials, so two dials never cross.
//
// A side link is only a short cut. When it closes or goes silent, what it may not have delivered follows the tree.
#pragma once

#include <map>

#include "runtime/overlay/tree.hpp"

namespace muster::overlay {

class SideLinks {
 public:
  SideLinks(mca::Registry& registry, link::Switchboard& switchboard, Tree& tree);

  /// As Tree::send. The message follows the tree if the peer is a neighbour there, if no link can be made, or if
  /// runtime_max_side_links are open.
  void send(DaemonId peer, BytesView body, Buffer payload);

  void invited(DaemonId id, const protocol::Invitation& invitation);
  void accept(DaemonId peer, std::unique_ptr<link::Link> link);
  void forget(const IdSet& peers);
  void tick();

 private:
  struct Peer {
    Peer(SideLinks& owner, DaemonId id);

    Channel channel;
    /// No link has come in time, so messages follow the tree until one does.
    bool follows_tree = false;
    Handle link_deadline;
    Handle dial;
  };

  Peer* begin_link(DaemonId id);
  void invite(DaemonId id, const link::Contact& contact);
  void dial(DaemonId id, const link::Contact& contact);
  void follow_tree(DaemonId id);
  void reroute_kept(DaemonId id);
  void lose(DaemonId id);

  mca::Registry& registry_;
  link::Switchboard& switchboard_;
  Tree& tree_;
  std::size_t most_links_;
  std::map<DaemonId, Peer> peers_;
  /// The peers whose link has broken. They are dialled on the fallback transport, since the preferred one may have
  /// failed.
  IdSet once_broken_;
};

}  // namespace muster::overlay
