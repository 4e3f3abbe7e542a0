#include "runtime/library/messaging/peers.hpp"

namespace muster::library {

namespace {

/// A peer answers only when its application makes progress, which may be any time from now. One that is dead refuses
/// the connection, and the transport gives up on one that is out of reach.
constexpr Duration dial_deadline = std::chrono::years(1);

}  // namespace

Peers::Peers(mca::Registry& registry, Directory& directory, Bytes key, Handlers handlers)
    : loop_(registry.services().loop),
      directory_(directory),
      handlers_(std::move(handlers)),
      switchboard_(registry, std::move(key),
                   [this](auto link, BytesView greeting) { accepted(std::move(link), greeting); }),
      last_watched_(directory.rank()) {}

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

Peers::Peer& Peers::reach(Rank rank) {
  const auto [entry, is_new] = peers_.try_emplace(rank);
  Peer& peer = entry->second;
  if (!is_new) return peer;
  try {
    peer.dialing = switchboard_.dial(directory_.card(rank).contact, rank, encode(directory_.rank()), dial_deadline,
                                     [this, rank](auto result) { dialed(rank, std::move(result)); });
  } catch (const Error& why) {
    peer.dialing = loop_.after({}, [this, rank, why] { dialed(rank, why); });
  }
  return peer;
}

// Where two ranks dial each other, the lower one's link wins. So the higher uses its own only once it is welcomed.

void Peers::dialed(Rank rank, Result<std::unique_ptr<link::Link>> result) {
  Peer& peer = peers_.at(rank);
  peer.dialing.reset();
  if (!result.ok()) return peer.candidate ? adopt(rank, std::move(peer.candidate), true) : lose(rank, result.error());
  if (directory_.rank() < rank) return adopt(rank, std::move(result.value()), false);

  peer.candidate = std::move(result.value());
  peer.candidate->start(
      {.on_message = [this, rank, &peer](BytesView /*welcome*/,
                                         const Buffer&) { adopt(rank, std::move(peer.candidate), false); },
       .on_closed = [this, rank](const Error& why) { lose(rank, why); }});
}

void Peers::accepted(std::unique_ptr<link::Link> link, BytesView greeting) {
  Rank rank = 0;
  try {
    rank = decode<Rank>(greeting);
    directory_.check_rank(rank);
  } catch (const Error&) {
    return;  // dropping the link is the answer
  }
  Peer& peer = peers_[rank];
  if (peer.lost) return;
  if (rank < directory_.rank()) {
    peer.candidate.reset();
    if (!peer.link) adopt(rank, std::move(link), false);
  } else if (peer.link || peer.dialing) {
    // Closing it would look like this rank's death. The peer closes it when the winner arrives.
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
  peer.link = std::move(link);
  peer.link->start(
      {.on_message = [this, rank](BytesView header,
                                  Buffer payload) { arrive(rank, header, std::move(payload), false); },
       .on_closed = [this, rank](const Error& why) { lose(rank, why); },
       .on_clear_message = [this, rank](BytesView header,
                                        Buffer payload) { arrive(rank, header, std::move(payload), true); }});
  if (welcome) send(rank, Welcome{});
  for (Outgoing& message : std::exchange(peer.waiting, {})) post(peer, std::move(message));
  if (leaving_) send(rank, Goodbye{});
}

void Peers::send(Rank to, const Message& message, Buffer payload) {
  post(reach(to), {encode(message), std::move(payload)});
}

void Peers::send_data(Rank to, Tag tag, Buffer data) { post(reach(to), {encode(tag), std::move(data), true}); }

void Peers::post(Peer& peer, Outgoing message) {
  if (peer.lost) return;
  if (!peer.link) return peer.waiting.push_back(std::move(message));
  if (message.clear) return peer.link->send_clear(std::move(message.header), std::move(message.payload));
  peer.link->send(std::move(message.header), std::move(message.payload));
}

void Peers::arrive(Rank from, BytesView header, Buffer payload, bool clear) {
  try {
    if (clear) return handlers_.on_data(from, decode<Tag>(header), std::move(payload));
    auto message = decode<Message>(header);
    if (!std::holds_alternative<Goodbye>(message))
      return handlers_.on_message(from, std::move(message), std::move(payload));
    Peer& peer = peers_.at(from);
    peer.said_goodbye = true;
    peer.gone =
        Error(concat(directory_.describe(from), " has left"), "keep its World until the others are done with it");
    handlers_.on_gone(from, *peer.gone);
  } catch (const Error& why) {
    lose(from, why);
  }
}

void Peers::lose(Rank rank, const Error& cause) {
  Peer& peer = peers_[rank];
  if (std::exchange(peer.lost, true)) return;
  std::string who = concat("rank ", rank);
  try {
    who = directory_.describe(rank);
  } catch (const Error&) {  // NOLINT(*-empty-catch): its number has to do
  }
  const Error why(concat(who, " is lost: ", cause.what()), cause.remedy());
  const bool was_gone = peer.gone.has_value();
  if (!was_gone) peer.gone = why;
  peer.dialing.reset();
  peer.candidate.reset();
  peer.link.reset();
  peer.waiting.clear();
  if (!was_gone) handlers_.on_gone(rank, why);
  handlers_.on_lost(rank, why);
}

void Peers::say_goodbye() {
  leaving_ = true;
  for (auto& [rank, peer] : peers_)
    if (peer.link) send(rank, Goodbye{});
}

const Peers::Peer* Peers::find(Rank rank) const {
  const auto entry = peers_.find(rank);
  return entry == peers_.end() ? nullptr : &entry->second;
}

link::Link* Peers::link_to(Rank rank) {
  const Peer* peer = find(rank);
  return peer != nullptr ? peer->link.get() : nullptr;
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
