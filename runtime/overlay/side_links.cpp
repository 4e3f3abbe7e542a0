#include "runtime/overlay/side_links.hpp"

#include "runtime/parameters/all.hpp"

namespace muster::overlay {

namespace {
/// How long messages wait for a link before they follow the tree. The link is still used if it comes later.
constexpr Duration wait_for_link = std::chrono::seconds(1);
}  // namespace

SideLinks::Peer::Peer(SideLinks& owner, DaemonId id)
    : channel(owner.registry_.services().loop,
              {[&owner](Channel::Arrival& arrival) { owner.tree_.receive(arrival); }, [](protocol::Frame& /*frame*/) {},
               [&owner, id](const Error& /*why*/) { owner.lose(id); }}) {}

SideLinks::SideLinks(mca::Registry& registry, link::Switchboard& switchboard, Tree& tree)
    : registry_(registry),
      switchboard_(switchboard),
      tree_(tree),
      most_links_(static_cast<std::size_t>(registry.parameters().integer(parameter::side_links))) {}

void SideLinks::send(DaemonId peer, BytesView body, Buffer payload) {
  auto known = peers_.find(peer);
  Peer* side = known != peers_.end() ? &known->second : nullptr;
  if (side == nullptr && !tree_.is_neighbour(peer)) side = begin_link(peer);
  Packet packet = tree_.address(peer, body, std::move(payload), Flow::side_link);
  if (side == nullptr || side->follows_tree) return tree_.route(peer, std::move(packet));
  side->channel.send(std::move(packet));
}

/// Returns null if this daemon will have no further link. The invitation tells the peer our contact, and asks for its.
SideLinks::Peer* SideLinks::begin_link(DaemonId id) {
  if (peers_.size() >= most_links_ || tree_.uplink().is_tunnelled() || switchboard_.contact().empty()) return nullptr;
  Peer& peer = peers_.try_emplace(id, *this, id).first->second;
  peer.link_deadline = registry_.services().loop.after(wait_for_link, [this, id] { follow_tree(id); });
  invite(id, switchboard_.contact());
  return &peer;
}

void SideLinks::invite(DaemonId id, const link::Contact& contact) {
  tree_.send(id, protocol::write(protocol::OverlayNote{protocol::Invitation{contact}}), {}, Flow::overlay);
}

void SideLinks::invited(DaemonId id, const protocol::Invitation& invitation) {
  if (invitation.contact.empty()) {
    if (peers_.contains(id)) follow_tree(id);
  } else if (!peers_.contains(id) && begin_link(id) == nullptr) {
    invite(id, {});
  } else if (tree_.id() < id) {
    dial(id, once_broken_.contains(id) ? link::fallback_of(invitation.contact) : invitation.contact);
  }
}

void SideLinks::dial(DaemonId id, const link::Contact& contact) {
  Peer& peer = peers_.at(id);
  if (peer.dial || peer.channel.was_attached()) return;
  auto on_done = [this, id](Result<std::unique_ptr<link::Link>> link) {
    if (link.ok()) return accept(id, std::move(link.value()));
    registry_.log("transport").at(verbosity::choice, "no link to daemon ", id, ": ", link.error().what());
    invite(id, {});
    follow_tree(id);
  };
  peer.dial = switchboard_.dial(contact, id, protocol::write(protocol::Greeting{protocol::OpenSideLink{tree_.id()}}),
                                registry_.parameters().duration(parameter::host_timeout), on_done);
}

void SideLinks::accept(DaemonId peer, std::unique_ptr<link::Link> link) {
  auto known = peers_.find(peer);
  if (known == peers_.end() || known->second.channel.was_attached()) return;
  known->second.link_deadline.reset();
  known->second.follows_tree = false;
  known->second.channel.attach(std::move(link));
}

void SideLinks::follow_tree(DaemonId id) {
  Peer& peer = peers_.at(id);
  if (peer.channel.was_attached()) return;
  peer.follows_tree = true;
  peer.link_deadline.reset();
  reroute_kept(id);
}

void SideLinks::reroute_kept(DaemonId id) {
  peers_.at(id).channel.withdraw([&](const Packet& packet) {
    tree_.route(id, packet);
    return true;
  });
}

void SideLinks::lose(DaemonId id) {
  reroute_kept(id);
  peers_.erase(id);
  once_broken_.insert(id);
}

void SideLinks::forget(const IdSet& peers) {
  std::erase_if(peers_, [&](const auto& peer) { return peers.contains(peer.first); });
}

void SideLinks::tick() {
  std::vector<DaemonId> quiet;
  for (auto& [id, peer] : peers_) {
    peer.channel.tick();
    if (peer.channel.was_attached() && peer.channel.wants_new_link()) quiet.push_back(id);
  }
  for (const DaemonId id : quiet) lose(id);
}

}  // namespace muster::overlay
