#include "runtime/overlay/side_links.hpp"

#include "runtime/parameters/all.hpp"

namespace muster::overlay {

using protocol::Frame;

namespace {
/// How long messages wait for a link before they follow the tree. The link is still used if it comes later.
constexpr Duration wait_for_link = std::chrono::seconds(1);
}  // namespace

SideLinks::SideLinks(mca::Registry& registry, link::Switchboard& switchboard, Tree& tree)
    : registry_(registry),
      switchboard_(switchboard),
      tree_(tree),
      most_links_(static_cast<std::size_t>(registry.parameters().integer(parameter::side_links))) {}

void SideLinks::send(DaemonId peer, BytesView body, Buffer payload) {
  auto known = peers_.find(peer);
  Peer* side = known != peers_.end() ? &known->second : nullptr;
  if (side == nullptr && !tree_.is_neighbour(peer)) side = begin_link(peer);
  if (side == nullptr || (side->follows_tree && !side->neighbour.attached())) {
    return tree_.send(peer, body, std::move(payload), link::Lane::bulk);
  }
  side->neighbour.send(
      {protocol::write(Frame{protocol::Unicast{tree_.id(), peer, true, body}}), std::move(payload), link::Lane::bulk});
}

bool SideLinks::used_tree_for(DaemonId peer) const {
  auto known = peers_.find(peer);
  return known == peers_.end() || known->second.follows_tree;
}

/// Returns null if this daemon will have no further link. The invitation tells the peer our contact, and asks for its.
SideLinks::Peer* SideLinks::begin_link(DaemonId id) {
  if (peers_.size() >= most_links_ || tree_.is_tunnelled()) return nullptr;
  const link::Contact& contact = switchboard_.listen(tree_.id());
  if (contact.empty()) return nullptr;
  Peer& peer = peers_[id];
  peer.patience = registry_.services().loop.after(wait_for_link, [this, id] { follow_tree(id); });
  tree_.invite({tree_.id(), id, contact});
  return &peer;
}

void SideLinks::invited(const protocol::Invitation& invitation) {
  const DaemonId id = invitation.from;
  if (invitation.contact.empty()) {
    if (peers_.contains(id)) follow_tree(id);
  } else if (!peers_.contains(id) && begin_link(id) == nullptr) {
    tree_.invite({tree_.id(), id, {}});
  } else if (tree_.id() < id) {
    dial(id, invitation.contact);
  }
}

void SideLinks::dial(DaemonId id, const link::Contact& contact) {
  Peer& peer = peers_.at(id);
  if (peer.dial || peer.neighbour.attached()) return;
  auto on_done = [this, id](Result<std::unique_ptr<link::Link>> link) {
    if (link.ok()) return accept(id, std::move(link.value()));
    registry_.log("transport").at(verbosity::choice, "no link to daemon ", id, ": ", link.error().what());
    tree_.invite({tree_.id(), id, {}});
    follow_tree(id);
  };
  peer.dial = switchboard_.dial(contact, id, protocol::write(protocol::Greeting{protocol::Sideways{tree_.id()}}),
                                registry_.parameters().duration(parameter::host_timeout), on_done);
}

void SideLinks::accept(DaemonId peer, std::unique_ptr<link::Link> link) {
  auto known = peers_.find(peer);
  if (known == peers_.end() || known->second.neighbour.attached()) return;
  auto on_frame = [this, peer](Frame& frame, BytesView /*header*/, Payload payload) {
    const auto* unicast = std::get_if<protocol::Unicast>(&frame);
    if (unicast != nullptr) tree_.handlers.on_unicast(peer, unicast->body, std::move(payload));
  };
  known->second.patience.reset();
  known->second.neighbour.attach(std::move(link),
                                 {on_frame, std::bind_front(&SideLinks::lose, this, peer, Duration())});
}

void SideLinks::follow_tree(DaemonId id) {
  Peer& peer = peers_.at(id);
  if (peer.neighbour.attached()) return;
  peer.follows_tree = true;
  peer.patience.reset();
  for (auto& packet : peer.neighbour.take_waiting()) {
    const auto unicast = std::get<protocol::Unicast>(protocol::read_frame(packet.header));
    tree_.send(id, unicast.body, std::move(packet.payload), packet.lane);
  }
}

void SideLinks::lose(DaemonId id, Duration doubt, const Error& why) {
  peers_.erase(id);
  on_lost(id, why, doubt);
}

void SideLinks::forget(const IdSet& peers) {
  std::erase_if(peers_, [&](const auto& peer) { return peers.contains(peer.first); });
}

void SideLinks::tick() {
  std::vector<DaemonId> silent;
  for (auto& [id, peer] : peers_) {
    if (!peer.neighbour.tick()) silent.push_back(id);
  }
  // The tree's ticks and heartbeats are out of step with this link's by up to so many ticks.
  constexpr unsigned skew = 4;
  for (const DaemonId id : silent) {
    lose(id, registry_.parameters().duration(parameter::host_timeout) * skew / ticks_per_timeout, tree_.silence());
  }
}

}  // namespace muster::overlay
