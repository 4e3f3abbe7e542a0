#include "runtime/overlay/tree.hpp"

namespace muster::overlay {

using link::Lane;
using protocol::head_id;
using protocol::Message;

Tree::Tree(mca::Registry& registry, link::Switchboard& switchboard, const DvmConfig& config)
    : sequencer_(std::bind_front(&Tree::deliver, this)),
      routes_(registry, config,
              {.on_message = std::bind_front(&Tree::from_child, this),
               .on_detached = std::bind_front(&Tree::detached, this),
               .on_unroutable = [this](Packet packet) { uplink_.send(std::move(packet)); },
               .on_overdue =
                   [this](const IdSet& daemons, DaemonId parent) {
                     to_self_.add([this, daemons, parent] { handlers.on_overdue(daemons, parent); });
                   },
               .on_child_gone = [this] { handlers.on_child_gone(); },
               .on_adopted = [this] { to_self_.add([this] { handlers.on_adopted(); }); },
               .end_agent = [this](DaemonId child) { return handlers.end_agent(child); }}),
      uplink_(registry, switchboard, config.identity.host_timeout,
              {.on_message = std::bind_front(&Tree::from_parent, this),
               .on_welcome = [this](protocol::Welcome& welcome) { handlers.on_welcome(welcome); },
               .attachment =
                   [this] {
                     return protocol::Attach{id_, routes_.reach()};
                   },
               .on_cut_off = [this](const Error& why) { handlers.on_cut_off(why); }}),
      // Answers go behind the output that their daemons sent before.
      answers_(registry.services().loop,
               [this](protocol::Answers answers, Receipt receipt) {
                 pass_up(std::move(answers), Lane::bulk, std::move(receipt));
               }),
      to_self_(registry.services().loop) {}

void Tree::begin(DaemonId id) {
  id_ = id;
  routes_.begin(id);
}

bool Tree::is_neighbour(DaemonId other) {
  return (id_ != head_id && other == uplink_.parent()) || routes_.is_child(other);
}

void Tree::tick() {
  announced_.clear();
  uplink_.tick();
  routes_.tick(uplink_.drift());
}

// ---- Sending

void Tree::multicast(const IdSet& targets, protocol::InquiryId inquiry, BytesView body) {
  const Packet packet{Buffer(protocol::write(Message{protocol::Multicast{++last_multicast_, targets, inquiry, body}}))};
  routes_.spread(targets, packet);
  if (targets.contains(id_)) route(id_, packet);
}

std::size_t Tree::size_of_multicast(const IdSet& targets, protocol::InquiryId inquiry, BytesView body) const {
  return protocol::write(Message{protocol::Multicast{last_multicast_ + 1, targets, inquiry, body}}).size();
}

void Tree::answer(protocol::InquiryId inquiry, Bytes what, std::vector<protocol::Tally> tallies) {
  answers_.add({inquiry, {{IdSet::of(id_), std::move(what)}}, std::move(tallies)}, nullptr);
}

void Tree::announce(BytesView body) { pass_announcement(body, nullptr); }

void Tree::pass_announcement(BytesView body, Receipt receipt) {
  const auto [entry, is_new] = announced_.try_emplace(Bytes(body));
  if (is_new) {
    auto receipts = std::make_shared<std::vector<Receipt>>(1, std::move(receipt));
    entry->second = receipts;
    pass_up(protocol::Announcement{body}, Lane::control, std::move(receipts));
  } else if (const auto receipts = entry->second.lock()) {
    receipts->push_back(std::move(receipt));
  }
}

void Tree::send(DaemonId to, BytesView body, Buffer payload, Flow flow) {
  route(to, address(to, body, std::move(payload), flow));
}

Packet Tree::address(DaemonId to, BytesView body, Buffer payload, Flow flow) {
  const protocol::Unicast unicast{id_, to, flow, sequencer_.next_number(to, flow), body};
  const bool is_bulk = flow == Flow::output || flow == Flow::side_link;
  return {Buffer(protocol::write(Message{unicast})), std::move(payload), is_bulk ? Lane::bulk : Lane::control};
}

/// The head has a route to every daemon that is not lost, so it drops a packet for which it has none.
void Tree::route(DaemonId to, Packet packet) {
  if (to == id_) {
    to_self_.add([this, own = std::move(packet)] { take_own(own); });
  } else if (routes_.reach().contains(to)) {
    routes_.send(to, std::move(packet));
  } else if (id_ != head_id) {
    uplink_.send(std::move(packet));
  }
}

void Tree::pass_up(const Message& message, Lane lane, Receipt receipt) {
  route(head_id, {Buffer(protocol::write(message)), {}, lane, std::move(receipt)});
}

void Tree::detached(const protocol::Detached& news, Receipt receipt) {
  if (id_ != head_id || news.why) pass_up(news, Lane::control, std::move(receipt));
  answers_.stop_awaiting(news.reach);
}

// ---- Receiving

void Tree::take_own(const Packet& packet) {
  const Message message = protocol::read_message(packet.header.view());
  if (const auto* unicast = std::get_if<protocol::Unicast>(&message)) {
    deliver(unicast->from, unicast->flow, unicast->body, packet.payload);
  } else if (const auto* multicast = std::get_if<protocol::Multicast>(&message)) {
    handlers.on_multicast(multicast->inquiry, multicast->body);
  } else if (const auto* answers = std::get_if<protocol::Answers>(&message)) {
    handlers.on_answers(*answers);
  } else if (const auto* announcement = std::get_if<protocol::Announcement>(&message)) {
    handlers.on_announcement(announcement->body);
  } else if (const auto* news = std::get_if<protocol::Detached>(&message); news != nullptr && news->why) {
    handlers.on_lost(news->child, *news->why);
  }
}

void Tree::deliver(DaemonId from, Flow flow, BytesView body, Payload payload) const {
  if (flow == Flow::overlay) return handlers.on_overlay_note(from, body);
  handlers.on_unicast(from, body, std::move(payload));
}

void Tree::receive(Channel::Arrival& arrival) {
  const auto* unicast = std::get_if<protocol::Unicast>(&arrival.message);
  if (unicast == nullptr) return;
  if (unicast->to == id_) return sequencer_.receive(*unicast, std::move(arrival.payload));
  route(unicast->to, arrival.packet());
}

void Tree::from_parent(Channel::Arrival& arrival) {
  if (const auto* unicast = std::get_if<protocol::Unicast>(&arrival.message)) {
    // A unicast that has no route here is dropped. The news that its route has closed is on its way up, and the parent
    // then finds another route for its own copy.
    if (unicast->to == id_ || routes_.reach().contains(unicast->to)) receive(arrival);
  } else if (const auto* multicast = std::get_if<protocol::Multicast>(&arrival.message)) {
    relay(*multicast, arrival);
  } else if (const auto* prune = std::get_if<protocol::Prune>(&arrival.message)) {
    routes_.prune(prune->daemons);
    answers_.stop_awaiting(prune->daemons);
  } else if (std::holds_alternative<protocol::Shutdown>(arrival.message)) {
    handlers.on_shutdown();
  }
}

/// A repeat is passed on too, since its new sender must keep it until the whole branch has it.
void Tree::relay(const protocol::Multicast& multicast, const Channel::Arrival& arrival) {
  const bool is_new = multicast.number > last_multicast_;
  const bool for_me = is_new && multicast.targets.contains(id_);
  if (is_new) last_multicast_ = multicast.number;
  if (IdSet branch = multicast.targets & routes_.reach(); !branch.empty()) {
    routes_.spread(branch, {Buffer(Bytes(arrival.header)), {}, arrival.lane, arrival.receipt()});
    if (for_me) branch.insert(id_);
    if (is_new && multicast.inquiry != 0) answers_.expect(multicast.inquiry, branch);
  }
  if (for_me) handlers.on_multicast(multicast.inquiry, multicast.body);
}

void Tree::from_child(DaemonId child, Channel::Arrival& arrival) {
  if (auto* answers = std::get_if<protocol::Answers>(&arrival.message)) {
    answers_.add(std::move(*answers), arrival.receipt());
  } else if (const auto* announcement = std::get_if<protocol::Announcement>(&arrival.message)) {
    pass_announcement(announcement->body, arrival.receipt());
  } else if (auto* news = std::get_if<protocol::Detached>(&arrival.message)) {
    routes_.detach(child, std::move(*news), arrival.receipt());
  } else {
    receive(arrival);
  }
}

}  // namespace muster::overlay
