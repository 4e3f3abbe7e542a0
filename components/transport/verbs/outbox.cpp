#include "outbox.hpp"

#include <algorithm>
#include <utility>

namespace muster::verbs {

void Outbox::add_message(Bytes head, Buffer body) {
  const Packet begin{.kind = Packet::Kind::begin, .number = head.size() + body.size()};
  size_ += begin.number;
  items_.push_back({Item::Kind::message, begin, Buffer(std::move(head)), std::move(body)});
  consume(items_.back(), 0);
}

void Outbox::add_write(Remote target, Buffer data) {
  if (data.empty()) return;
  size_ += data.size();
  items_.push_back({.kind = Item::Kind::write, .first = std::move(data), .target = target});
}

void Outbox::add_notice(std::uint64_t region, std::uint64_t value) {
  items_.push_back({Item::Kind::message, Packet{.kind = Packet::Kind::notice, .place = region, .number = value}});
}

void Outbox::flush(QueuePair& queue_pair) {
  while (!items_.empty() && !offered_) {
    Item& item = items_.front();
    if (!item.opening && item.first.empty()) {
      items_.pop_front();
    } else if (!(item.kind == Item::Kind::write ? post_write_part(queue_pair, item)
                                                : post_message_part(queue_pair, item))) {
      return;
    }
  }
}

void Outbox::offer_answered(bool taken) {
  if (!offered_) throw Error("the peer answered an offer that was not made");
  const std::size_t size = std::exchange(offered_, nullptr)->length;
  if (taken) {
    consume(items_.front(), size);
  } else {
    to_copy_ = size;
  }
}

bool Outbox::post_message_part(QueuePair& queue_pair, Item& item) {
  if (!queue_pair.can_send()) return false;
  if (!item.opening) offered_ = register_piece(queue_pair, item.first, IBV_ACCESS_REMOTE_READ);
  if (offered_) {
    queue_pair.send({.kind = Packet::Kind::offer,
                     .key = offered_->rkey,
                     .place = reinterpret_cast<std::uintptr_t>(item.first.data()),
                     .number = offered_->length});
    return true;
  }
  // A part that is fit for RDMA is left whole.
  const auto copied = [this](const Buffer& part, std::size_t room) {
    return part.view().substr(0, part.size() >= rdma_threshold_ && to_copy_ == 0 ? 0 : room);
  };
  const BytesView first = copied(item.first, QueuePair::packet_room);
  const BytesView second =
      copied(item.second, first.size() < item.first.size() ? 0 : QueuePair::packet_room - first.size());
  queue_pair.send(std::exchange(item.opening, std::nullopt).value_or(Packet{Packet::Kind::more}), first, second);
  consume(item, first.size());
  consume(item, second.size());
  return true;
}

bool Outbox::post_write_part(QueuePair& queue_pair, Item& item) {
  // Two pieces under way keep the wire busy. More would only use up the allowance.
  if (!queue_pair.can_write() || queue_pair.in_flight() > largest_piece) return false;
  Registration registration = register_piece(queue_pair, item.first, 0);
  const Buffer piece = item.first.slice(0, registration ? registration->length : QueuePair::buffer_size);
  queue_pair.write(item.target, piece, std::move(registration));
  item.target.address += piece.size();
  consume(item, piece.size());
  return true;
}

/// Null if the next bytes are to be copied.
Registration Outbox::register_piece(const QueuePair& queue_pair, const Buffer& data, unsigned access) {
  if (data.size() < rdma_threshold_ || to_copy_ > 0) return nullptr;
  const BytesView piece = data.view().substr(0, largest_piece);
  Registration registration = queue_pair.domain().try_register(piece, access);
  if (!registration) to_copy_ = piece.size();
  return registration;
}

void Outbox::consume(Item& item, std::size_t size) {
  size_ -= size;
  to_copy_ -= std::min(to_copy_, size);
  item.first = item.first.slice(size);
  if (item.first.empty()) item.first = std::exchange(item.second, {});
}

}  // namespace muster::verbs
