#include "runtime/library/messaging/replay_stream.hpp"

#include "runtime/library/progress/promise.hpp"

namespace muster::library {

namespace {

/// An acknowledgement goes out as soon as this much has arrived. So a payload of this size or more, which costs the
/// most to copy, is mostly acknowledged before it must be copied.
constexpr std::size_t acknowledged_bytes = std::size_t{64} << 10;
constexpr Duration wait_for_acknowledgement = std::chrono::milliseconds(5);
/// What a kept message takes beside its bytes.
constexpr std::size_t bookkeeping_bytes = 256;

}  // namespace

void ReplayStream::attach(std::unique_ptr<link::Link> link, bool is_replaceable) {
  link_ = std::move(link);
  is_replaceable_ = is_replaceable;
  link_->start({.on_message = [this](BytesView header, Buffer payload) { arrive(header, std::move(payload), false); },
                .on_closed = handlers_.on_closed,
                .on_clear_message = [this](BytesView header, Buffer data) { arrive(header, std::move(data), true); }});
  if (has_lost_a_link_) link_->send(encode(Message(Replay{first_kept_})));
  if (is_replaceable_) {
    for (std::size_t place = 0; place < kept_.size(); ++place) transmit_kept(first_kept_ + place);
  } else {
    for (Outgoing& message : kept_) transmit(std::move(message.header), std::move(message.payload), message.clear);
    kept_.clear();
    kept_bytes_ = 0;
  }
}

void ReplayStream::detach() {
  is_replaceable_ = false;
  has_lost_a_link_ = true;
  link_.reset();
  for (Outgoing& message : kept_) message.copying.reset();
}

void ReplayStream::close() {
  is_closed_ = true;
  detach();
  kept_.clear();
  kept_bytes_ = 0;
}

void ReplayStream::send(const Message& message, Buffer payload) { post({encode(message), std::move(payload)}); }

void ReplayStream::send_data(Tag tag, Buffer data) { post({encode(tag), std::move(data), true}); }

void ReplayStream::post(Outgoing message) {
  if (is_closed_) return;
  if (link_ && !is_replaceable_) return transmit(std::move(message.header), std::move(message.payload), message.clear);
  kept_bytes_ += message.size();
  kept_.push_back(std::move(message));
  if (link_) transmit_kept(first_kept_ + kept_.size() - 1);
}

void ReplayStream::transmit(Bytes header, Buffer payload, bool clear) {
  if (clear) return link_->send_clear(std::move(header), std::move(payload));
  link_->send(std::move(header), std::move(payload));
}

void ReplayStream::transmit_kept(std::uint64_t number) {
  const Outgoing& message = kept_[number - first_kept_];
  // The link may still hold the payload when the acknowledgement comes.
  Buffer loan = lend(message.payload.view(), [this, number, held = message.payload] { copy_soon(number); });
  transmit(message.header, std::move(loan), message.clear);
}

/// Replaces a borrowed payload by a copy, which completes its send. That never happens at once: a link that breaks
/// releases its buffers before it reports the break, and their messages have then not left.
void ReplayStream::copy_soon(std::uint64_t number) {
  if (!is_replaceable_ || number < first_kept_) return;
  Outgoing& message = kept_[number - first_kept_];
  const Duration delay = message.payload.size() >= acknowledged_bytes ? wait_for_acknowledgement : Duration::zero();
  message.copying = loop_.after(delay, [&message] { message.payload = Buffer(Bytes(message.payload.view())); });
}

void ReplayStream::forget_before(std::uint64_t number) {
  Reader::require(is_replaceable_ && number <= first_kept_ + kept_.size(), "it acknowledges what was not sent");
  for (; first_kept_ < number; ++first_kept_) {
    kept_bytes_ -= kept_.front().size();
    kept_.pop_front();
  }
}

void ReplayStream::arrive(BytesView header, Buffer payload, bool clear) {
  try {
    if (clear) {
      if (count_arrival(payload.size())) handlers_.on_data(decode<Tag>(header), std::move(payload));
      return;
    }
    auto message = decode<Message>(header);
    if (const auto* acknowledgement = std::get_if<Acknowledgement>(&message)) {
      forget_before(acknowledgement->count);
    } else if (const auto* replay = std::get_if<Replay>(&message)) {
      Reader::require(replay->first <= delivered_, "its replay leaves a gap");
      repeats_ = delivered_ - replay->first;
    } else if (count_arrival(header.size() + payload.size())) {
      handlers_.on_message(std::move(message), std::move(payload));
    }
  } catch (const Error& why) {
    handlers_.on_fault(why);
  }
}

/// Returns whether the message is new.
bool ReplayStream::count_arrival(std::size_t size) {
  if (repeats_ > 0) {
    --repeats_;
    return false;
  }
  ++delivered_;
  unacknowledged_bytes_ += size + bookkeeping_bytes;
  if (is_replaceable_ && unacknowledged_bytes_ >= acknowledged_bytes) {
    unacknowledged_bytes_ = 0;
    link_->send(encode(Message(Acknowledgement{delivered_})));
  }
  return true;
}

}  // namespace muster::library
