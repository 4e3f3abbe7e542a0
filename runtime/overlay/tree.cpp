#include "runtime/overlay/tree.hpp"

#include "runtime/protocol/wording.hpp"

namespace muster::overlay {

using link::Lane;
using protocol::Frame;
using protocol::head_id;

Tree::Tree(Loop& loop, Duration host_timeout)
    : host_timeout_(host_timeout),
      // Answers go behind the output that their daemons sent before.
      gathers_(loop,
               [this](protocol::Answers answers) {
                 pass_up({protocol::write(Frame{std::move(answers)}), {}, Lane::bulk});
               }),
      to_self_(loop) {}

bool Tree::is_neighbour(DaemonId other) const { return children_.contains(other) || (parent_ && other == parent_id_); }

Error Tree::silence() const {
  return Error(concat("no sign of life for ", wording::seconds(host_timeout_)),
               "check that the host and its network are up; runtime_host_timeout sets this limit");
}

// ---- Shape

void Tree::attach_parent(DaemonId parent, std::unique_ptr<link::Link> link) {
  parent_id_ = parent;
  parent_.emplace().attach(std::move(link),
                           {std::bind_front(&Tree::from_parent, this), std::bind_front(&Tree::lose_parent, this)});
}

void Tree::lose_parent(const Error& why) {
  parent_.reset();
  handlers.on_parent_lost(why);
}

void Tree::expect_child(DaemonId child, const IdSet& reach) {
  if (!(reach_ & reach).empty()) {
    for (auto& other : children_) other.second.reach.erase(reach);
  }
  children_[child] = Child{reach};
  reach_.insert(reach);
}

void Tree::attach_child(DaemonId child, std::unique_ptr<link::Link> link, const protocol::Welcome& welcome) {
  auto on_lost = [this, child](const Error& why) {
    drop_child(child, std::nullopt,
               Error(concat("its daemon has died or was cut off (", why.cause(), ')'),
                     "check whether the host went down, or ran out of memory and killed the daemon"));
  };
  if (spools_) link->use_spools(*spools_);
  children_.at(child).neighbour.attach(std::move(link), {std::bind_front(&Tree::from_child, this, child), on_lost},
                                       {protocol::write(Frame{welcome})});
}

void Tree::drop_child(DaemonId child, std::optional<LaunchStep> step, const Error& why) {
  auto dropped = children_.extract(child);
  if (dropped.empty()) return;
  detach({child, std::move(dropped.mapped().reach), step, id_, why});
  handlers.on_child_gone(child);
}

void Tree::detach(protocol::Detached detached) {
  reach_.erase(detached.reach);
  const IdSet gone = detached.reach;
  pass_up({protocol::write(Frame{std::move(detached)})});
  gathers_.excuse(gone);
}

void Tree::tell_children(const Frame& frame) {
  for (auto& child : children_) child.second.neighbour.send({protocol::write(frame)});
}

void Tree::tick() {
  announced_.clear();
  std::vector<DaemonId> silent;
  for (auto& [id, child] : children_) {
    if (!child.neighbour.tick()) silent.push_back(id);
  }
  for (const DaemonId child : silent) drop_child(child, std::nullopt, silence());
  if (parent_ && !parent_->tick()) lose_parent(silence());
}

// ---- Sending

void Tree::multicast(const IdSet& targets, protocol::InquiryId inquiry, BytesView body) {
  const protocol::Multicast message{targets, inquiry, body};
  Bytes header = protocol::write(Frame{message});
  spread(message, header);
  if (targets.contains(id_)) route(id_, {std::move(header)});
}

void Tree::answer(protocol::InquiryId inquiry, Bytes what) {
  gathers_.add({inquiry, {{IdSet::of(id_), std::move(what)}}});
}

void Tree::send(DaemonId to, BytesView body, Buffer payload, Lane lane) {
  route(to, {protocol::write(Frame{protocol::Unicast{id_, to, lane == Lane::bulk, body}}), std::move(payload), lane});
}

void Tree::announce(BytesView body) {
  if (announced_.emplace(body).second) pass_up({protocol::write(Frame{protocol::Announcement{body}})});
}

void Tree::invite(const protocol::Invitation& invitation) {
  route(invitation.to, {protocol::write(Frame{invitation})});
}

// ---- Routing

/// A branch begins at its child's own id, so the nearest child below the target is nearly always the one.
Tree::Child* Tree::child_towards(DaemonId target) {
  if (!reach_.contains(target)) return nullptr;
  for (auto next = std::make_reverse_iterator(children_.upper_bound(target)); next != children_.rend(); ++next) {
    if (next->second.reach.contains(target)) return &next->second;
  }
  return nullptr;
}

/// What has no way to go is dropped. The head repeats what matters once the tree is mended.
void Tree::route(DaemonId to, Packet packet) {
  if (to == id_) {
    to_self_.add([this, local = std::move(packet)] {
      auto frame = protocol::read_frame(local.header);
      take_locally(frame, local.payload);
    });
  } else if (Child* child = child_towards(to)) {
    child->neighbour.send(std::move(packet));
  } else if (parent_) {
    parent_->send(std::move(packet));
  }
}

void Tree::pass_up(Packet packet) { route(head_id, std::move(packet)); }

void Tree::spread(const protocol::Multicast& multicast, BytesView header) {
  for (IdSet left = multicast.targets & reach_; !left.empty();) {
    Child* child = child_towards(left[0]);
    if (child == nullptr) return;
    child->neighbour.send({Bytes(header)});
    left.erase(child->reach);
  }
}

// ---- Receiving

void Tree::take_locally(Frame& frame, Payload payload) {
  if (const auto* unicast = std::get_if<protocol::Unicast>(&frame)) {
    handlers.on_unicast(unicast->from, unicast->body, std::move(payload));
  } else if (const auto* multicast = std::get_if<protocol::Multicast>(&frame)) {
    handlers.on_multicast(multicast->inquiry, multicast->body);
  } else if (const auto* invitation = std::get_if<protocol::Invitation>(&frame)) {
    handlers.on_invitation(*invitation);
  } else if (const auto* answers = std::get_if<protocol::Answers>(&frame)) {
    handlers.on_answers(*answers);
  } else if (const auto* announcement = std::get_if<protocol::Announcement>(&frame)) {
    handlers.on_announcement(announcement->body);
  } else if (const auto* detached = std::get_if<protocol::Detached>(&frame)) {
    handlers.on_detached(*detached);
  }
}

/// Deals with a frame that has an address, and returns whether it was one.
bool Tree::relayed(Frame& frame, BytesView header, Payload& payload) {
  const auto* unicast = std::get_if<protocol::Unicast>(&frame);
  const auto* invitation = std::get_if<protocol::Invitation>(&frame);
  if (unicast == nullptr && invitation == nullptr) return false;
  const DaemonId to = unicast != nullptr ? unicast->to : invitation->to;
  if (to == id_) {
    take_locally(frame, std::move(payload));
  } else {
    route(to, {Bytes(header), payload.bytes(), unicast != nullptr && unicast->bulk ? Lane::bulk : Lane::control});
  }
  return true;
}

void Tree::from_parent(Frame& frame, BytesView header, Payload payload) {
  if (relayed(frame, header, payload)) return;
  const auto* multicast = std::get_if<protocol::Multicast>(&frame);
  if (multicast == nullptr) return handlers.on_parent_frame(frame);

  const bool for_me = multicast->targets.contains(id_);
  if (multicast->inquiry != 0) {
    IdSet answering = multicast->targets & reach_;
    if (for_me && !answering.empty()) answering.insert(id_);
    gathers_.expect(multicast->inquiry, answering);
  }
  spread(*multicast, header);
  if (for_me) take_locally(frame, {});
}

void Tree::from_child(DaemonId child, Frame& frame, BytesView header, Payload payload) {
  if (relayed(frame, header, payload)) return;
  if (auto* answers = std::get_if<protocol::Answers>(&frame)) {
    gathers_.add(std::move(*answers));
  } else if (const auto* announcement = std::get_if<protocol::Announcement>(&frame)) {
    announce(announcement->body);
  } else if (auto* detached = std::get_if<protocol::Detached>(&frame)) {
    // Some of the branch may have reattached already.
    IdSet& reach = children_.at(child).reach;
    detached->reach = detached->reach & reach;
    reach.erase(detached->reach);
    detach(std::move(*detached));
  }
}

}  // namespace muster::overlay
