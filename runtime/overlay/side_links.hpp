// Links beside the tree, opened when a collective first needs them. Only the lower id dials, so two never cross.
//
// Such a link is only a short cut. When it closes or goes quiet, what it may not have delivered follows the tree.
#pragma once

#include <map>

#include "runtime/overlay/tree.hpp"

namespace muster::overlay {

class SideLinks {
 public:
  SideLinks(mca::Registry& registry, link::Switchboard& switchboard, Tree& tree);

  /// As Tree::send. It follows the tree where the peer is a neighbour there, where no link can be made, and when there
  /// are too many.
  void send(DaemonId peer, BytesView body, Buffer payload);

  void invited(DaemonId id, const protocol::Invitation& invitation);
  void accept(DaemonId peer, std::unique_ptr<link::Link> link);
  void forget(const IdSet& peers);
  void tick();

 private:
  struct Peer {
    Peer(SideLinks& owner, DaemonId id);

    Channel channel;
    /// Until a link comes after all.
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
  /// Those whose link has broken once. The preferred transport may be what failed.
  IdSet once_broken_;
};

}  // namespace muster::overlay
