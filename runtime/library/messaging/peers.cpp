#include "runtime/library/messaging/peers.hpp"

#include <algorithm>

#include "framework/toolbox/liveness.hpp"
#include "runtime/parameters/links.hpp"

namespace muster::library {

namespace {

/// A peer answers only when its application makes progress, which may be any time from now. One that is dead refuses
/// the connection, and the transport gives up on one that is out of reach.
constexpr Duration dial_deadline = std::chrono::years(1);

}  // namespace

Peers::Peers(mca::Registry& registry, Directory& directory, Bytes key, Handlers handlers)
    : registry_(registry),
      loop_(registry.services().loop),
      directory_(directory),
      handlers_(std::move(handlers)),
      switchboard_(registry, std::move(key),
                   [this](auto link, BytesView greeting) { accepted(std::move(link), greeting); }),
      last_watched_(directory.rank()) {}

const link::Contact& Peers::listen() {
  for (const auto& transport : registry_.all<Transport>()) {
    if (auto* liveness = transport.component->extension<Liveness>())
      liveness->watch_hosts(registry_.parameters().duration(link::host_timeout));
  }
  return switchboard_.listen(directory_.rank());
}

void Peers::watch(Rank rank) { reach(rank); }

bool Peers::watch_anyone() {
  // The ranks after this one, in turn, so that no rank is watched by all.
  const Rank self = directory_.rank();
  for (std::uint32_t tries = directory_.size(); tries > 0; --tries) {
    if (last_watched_ != self && gone(last_watched_) == nullptr) {
      watch(last_watched_);
      return true;
    }
    last_watched_ = (last_watched_ + 1) % directory_.size();
  }
  return false;
}

Peers::Peer& Peers::entry(Rank rank) {
  if (const auto known = peers_.find(rank); known != peers_.end()) return known->second;
  ReplayStream::Handlers handlers{
      .on_message = [this, rank](Message message,
                                 Buffer payload) { arrive(rank, std::move(message), std::move(payload)); },
      .on_data = [this, rank](Tag tag, Buffer data) { handlers_.on_data(rank, tag, std::move(data)); },
      .on_fault = [this, rank](const Error& why) { lose(rank, why); },
      .on_closed = [this, rank](const Error& why) { broke(rank, *peers_.at(rank).stream.link(), why); }};
  return peers_.try_emplace(rank, loop_, std::move(handlers)).first->second;
}

Peers::Peer& Peers::reach(Rank rank) {
  if (const auto known = peers_.find(rank); known != peers_.end()) return known->second;
  dial(rank);
  return entry(rank);
}

void Peers::dial(Rank rank) {
  Peer& peer = entry(rank);
  try {
    link::Contact contact = directory_.modex_of(rank).contact;
    if (peer.has_fallen_back)
      std::erase_if(contact, [last = last_transport(rank)](const auto& each) { return each.transport != last; });
    peer.dialing = switchboard_.dial(contact, rank, encode(Introduction{directory_.rank(), peer.has_fallen_back}),
                                     dial_deadline, [this, rank](auto result) { dialed(rank, std::move(result)); });
  } catch (const Error& why) {
    peer.dialing = loop_.after({}, [this, rank, why] { dialed(rank, why); });
  }
}

void Peers::dialed(Rank rank, Result<std::unique_ptr<link::Link>> result) {
  Peer& peer = peers_.at(rank);
  peer.dialing.reset();
  if (!result.ok()) return peer.candidate ? adopt(rank, std::move(peer.candidate), true) : lose(rank, result.error());
  if (directory_.rank() < rank) return adopt(rank, std::move(result.value()), false);

  peer.candidate = std::move(result.value());
  peer.candidate->start(
      {.on_message = [this, rank, &peer](BytesView /*welcome*/,
                                         const Buffer&) { adopt(rank, std::move(peer.candidate), false); },
       .on_closed = [this, rank, &peer](const Error& why) { broke(rank, *peer.candidate, why); }});
}

void Peers::accepted(std::unique_ptr<link::Link> link, BytesView greeting) {
  Introduction dialer;
  try {
    dialer = decode<Introduction>(greeting);
    const link::Contact& contact = directory_.modex_of(dialer.rank).contact;
    const auto listener = std::ranges::find(contact, link->transport(), &link::Address::transport);
    if (auto* back = link->extension<ReturnAddress>(); back != nullptr && listener != contact.end())
      back->peer_listens_at(listener->address);
  } catch (const Error&) {
    return;  // dropping the link refuses the dialer
  }
  Peer& peer = entry(dialer.rank);
  if (peer.lost || (peer.has_fallen_back && is_replaceable(dialer.rank, *link))) return;
  if (dialer.falls_back && !peer.has_fallen_back) fall_back(dialer.rank);
  admit(dialer.rank, std::move(link));
}

void Peers::admit(Rank rank, std::unique_ptr<link::Link> link) {
  Peer& peer = peers_.at(rank);
  const bool has_link = peer.stream.link() != nullptr;
  if (rank < directory_.rank()) {
    peer.candidate.reset();
    if (!has_link) adopt(rank, std::move(link), false);
  } else if (has_link || peer.dialing) {
    // This link has lost to the lower rank's own, but closing it would look like this rank's death. The peer closes it
    // when the winner arrives.
    peer.candidate = std::move(link);
    peer.candidate->start({.on_message = [](BytesView, const Buffer&) {},
                           .on_closed = [&peer](const Error& /*why*/) { peer.candidate.reset(); }});
  } else {
    adopt(rank, std::move(link), true);
  }
}

void Peers::adopt(Rank rank, std::unique_ptr<link::Link> link, bool welcome) {
  Peer& peer = peers_.at(rank);
  peer.dialing.reset();
  if (welcome) link->send(encode(Message(Welcome{})));
  const bool replaceable = is_replaceable(rank, *link);
  peer.stream.attach(std::move(link), replaceable);
  if (leaving_) tell_goodbye(peer);
}

/// The last transport that both ranks have, in the lower rank's order, so that both ends agree even if their priorities
/// differ.
std::string Peers::last_transport(Rank rank) {
  const link::Contact& lower = directory_.modex_of(std::min(rank, directory_.rank())).contact;
  const link::Contact& higher = directory_.modex_of(std::max(rank, directory_.rank())).contact;
  std::string last;
  for (const link::Address& address : lower)
    if (std::ranges::count(higher, address.transport, &link::Address::transport) > 0) last = address.transport;
  return last;
}

void Peers::broke(Rank rank, const link::Link& link, const Error& why) {
  if (expects_closing_ || peers_.at(rank).has_fallen_back || !is_replaceable(rank, link)) return lose(rank, why);
  registry_.log(Transport::framework)
      .at(verbosity::choice, "the ", link.transport(), " link to rank ", rank, " has closed: ", why.what());
  fall_back(rank);
  dial(rank);
}

void Peers::fall_back(Rank rank) {
  Peer& peer = peers_.at(rank);
  peer.has_fallen_back = true;
  peer.dialing.reset();
  if (peer.candidate && is_replaceable(rank, *peer.candidate)) peer.candidate.reset();
  if (!peer.stream.is_replaceable()) return;
  peer.stream.detach();
  peer.memory.repeat_unconfirmed();
}

void Peers::send(Rank to, const Message& message, Buffer payload) {
  reach(to).stream.send(message, std::move(payload));
}

void Peers::send_data(Rank to, Tag tag, Buffer data) { reach(to).stream.send_data(tag, std::move(data)); }

void Peers::arrive(Rank from, Message message, Buffer payload) {
  Peer& peer = peers_.at(from);
  if (const auto* piece = std::get_if<Piece>(&message)) return peer.memory.arrive(*piece, payload.view());
  if (const auto* filled = std::get_if<Filled>(&message)) return peer.memory.arrive(*filled);
  if (!std::holds_alternative<Goodbye>(message))
    return handlers_.on_message(from, std::move(message), std::move(payload));
  peer.said_goodbye = true;
  peer.gone = Error(concat(directory_.describe(from), " has left"), "keep its World until the others are done with it");
  handlers_.on_gone(from, *peer.gone);
}

void Peers::lose(Rank rank, const Error& cause) {
  Peer& peer = entry(rank);
  if (std::exchange(peer.lost, true)) return;
  std::string who = concat("rank ", rank);
  try {
    who = directory_.describe(rank);
  } catch (const Error&) {  // the rank's number alone must serve
  }
  const Error why(concat(who, " is lost: ", cause.what()), cause.remedy());
  const bool was_gone = peer.gone.has_value();
  if (!was_gone) peer.gone = why;
  peer.dialing.reset();
  peer.candidate.reset();
  peer.stream.close();
  peer.memory.close();
  if (!was_gone) handlers_.on_gone(rank, why);
  handlers_.on_lost(rank, why);
}

void Peers::say_goodbye() {
  leaving_ = true;
  for (auto& [rank, peer] : peers_)
    if (peer.stream.link() != nullptr) tell_goodbye(peer);
}

void Peers::tell_goodbye(Peer& peer) {
  if (!std::exchange(peer.was_told_goodbye, true)) peer.stream.send(Goodbye{});
}

const Peers::Peer* Peers::find(Rank rank) const {
  const auto known = peers_.find(rank);
  return known == peers_.end() ? nullptr : &known->second;
}

const Error* Peers::gone(Rank rank) const {
  const Peer* peer = find(rank);
  return peer != nullptr && peer->gone ? &*peer->gone : nullptr;
}

bool Peers::is_lost(Rank rank) const {
  const Peer* peer = find(rank);
  return peer != nullptr && peer->lost;
}

bool Peers::said_goodbye(Rank rank) const {
  const Peer* peer = find(rank);
  return peer != nullptr && peer->said_goodbye;
}

}  // namespace muster::library
