#include "inbox.hpp"

#include <muster/codec.hpp>

namespace muster::verbs {

void Inbox::begin(std::uint64_t length) {
  Reader::require(block_ == nullptr, "it begins inside another");
  if (length > limit_) throw Error(concat("a message of ", length, " bytes is over the limit of ", limit_));
  block_ = std::make_shared_for_overwrite<char[]>(std::max<std::size_t>(length, 1));
  length_ = length;
  filled_ = 0;
  received_ += sizeof(Packet);
}

void Inbox::append(BytesView data) {
  expect(data.size());
  filled_ += data.copy(block_.get() + filled_, data.size());
  received_ += data.size();
}

void Inbox::fetch(QueuePair& queue_pair, const Packet& offer) {
  expect(offer.number);
  Reader::require(offer.number > 0 && !answer_, "an offer is empty or out of turn");
  Buffer target(block_, {block_.get() + filled_, offer.number});
  Registration registration = queue_pair.domain().try_register(target.view(), queue_pair.read_target_access());
  if (registration) {
    queue_pair.read({offer.place, offer.key}, std::move(target), std::move(registration));
    fetching_ = offer.number;
  } else {
    answer_ = Packet::Kind::declined;
  }
}

void Inbox::fetched() {
  received_ += fetching_;
  filled_ += std::exchange(fetching_, 0);
  answer_ = Packet::Kind::taken;
}

void Inbox::flush(QueuePair& queue_pair) {
  if (answer_ && queue_pair.can_send()) queue_pair.send({*std::exchange(answer_, std::nullopt)});
}

std::optional<Buffer> Inbox::take() {
  if (!block_ || filled_ < length_) return std::nullopt;
  const BytesView message(block_.get(), length_);
  return Buffer(std::move(block_), message);
}

void Inbox::expect(std::uint64_t size) const {
  Reader::require(block_ && fetching_ == 0 && size <= length_ - filled_, "a packet does not belong to it");
}

}  // namespace muster::verbs
