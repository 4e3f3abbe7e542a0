#include "runtime/overlay/neighbour.hpp"

namespace muster::overlay {

namespace {
constexpr unsigned ticks_per_heartbeat = 2;
}

void Neighbour::attach(std::unique_ptr<link::Link> link, Handlers handlers, Packet first) {
  link_ = std::move(link);
  // Shared, because a handler may drop this neighbour.
  auto shared = std::make_shared<const Handlers>(std::move(handlers));
  auto on_payload = [shared](BytesView header, Payload payload) {
    const auto kept = shared;  // NOLINT(performance-unnecessary-copy-initialization): outlives this closure
    protocol::Frame frame;
    try {
      frame = protocol::read_frame(header);
    } catch (const Error& error) {
      return kept->on_lost(error);
    }
    if (!std::holds_alternative<protocol::Heartbeat>(frame)) kept->on_frame(frame, header, std::move(payload));
  };
  auto on_closed = [shared](const Error& why) { std::shared_ptr(shared)->on_lost(Error(why)); };
  link_->start({.on_closed = on_closed, .on_payload = on_payload});

  if (!first.header.empty()) send(std::move(first));
  for (auto& packet : take_waiting()) send(std::move(packet));
}

void Neighbour::send(Packet packet) {
  if (!link_) return waiting_.push_back(std::move(packet));
  ticks_since_sent_ = 0;
  link_->send(std::move(packet.header), std::move(packet.payload), packet.lane);
}

bool Neighbour::tick() {
  if (!link_) return true;
  if (++ticks_since_sent_ >= ticks_per_heartbeat) send({protocol::write(protocol::Frame{protocol::Heartbeat{}})});
  const bool heard = std::exchange(bytes_heard_, link_->bytes_received()) != link_->bytes_received();
  ticks_since_heard_ = heard ? 0 : ticks_since_heard_ + 1;
  // The last sign of life came up to a tick before it was noticed.
  return ticks_since_heard_ < ticks_per_timeout - 1;
}

}  // namespace muster::overlay
