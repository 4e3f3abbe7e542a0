// Links beside the tree, opened when a collective first needs them. Only the lower id dials, so two never cross.
#pragma once

#include <map>

#include "framework/mca/registry.hpp"
#include "runtime/link/switchboard.hpp"
#include "runtime/overlay/tree.hpp"

namespace muster::overlay {

class SideLinks {
 public:
  SideLinks(mca::Registry& registry, link::Switchboard& switchboard, Tree& tree);

  /// A link has broken, and messages in both directions may be lost. If the peer's whole host is gone, the head will
  /// have noticed within `doubt`.
  std::function<void(DaemonId peer, const Error& why, Duration doubt)> on_lost;

  /// Reaches the peer's Tree::Handlers::on_unicast, in no promised order. It follows the tree where the peer is a
  /// neighbour there, where no link can be made, and when there are too many.
  void send(DaemonId peer, BytesView body, Buffer payload);
  /// Whether anything for that peer may have followed the tree.
  bool used_tree_for(DaemonId peer) const;

  void invited(const protocol::Invitation& invitation);
  void accept(DaemonId peer, std::unique_ptr<link::Link> link);
  void forget(const IdSet& peers);
  void tick();

 private:
  struct Peer {
    Neighbour neighbour;
    bool follows_tree = false;
    Handle patience;
    Handle dial;
  };

  Peer* begin_link(DaemonId id);
  void dial(DaemonId id, const link::Contact& contact);
  void follow_tree(DaemonId id);
  void lose(DaemonId id, Duration doubt, const Error& why);

  mca::Registry& registry_;
  link::Switchboard& switchboard_;
  Tree& tree_;
  std::size_t most_links_;
  std::map<DaemonId, Peer> peers_;
};

}  // namespace muster::overlay
