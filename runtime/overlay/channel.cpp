// On the link, a message has a tag before it: twice its number, plus its lane. A frame has the tag 0.
#include "runtime/overlay/channel.hpp"

#include <algorithm>

namespace muster::overlay {

namespace {

/// So many bytes are acknowledged without waiting for the next tick, which bounds what the neighbour keeps.
constexpr std::size_t acknowledgement_batch = std::size_t{256} << 10;
constexpr std::size_t kept_packet_overhead = 256;
/// So many bytes in a tick are a sign of life also on a link that is not proven.
constexpr std::uint64_t bytes_that_prove_life = std::uint64_t{64} << 10;

Bytes tagged(std::uint64_t tag, BytesView body) {
  Writer writer;
  writer.reserve(body.size() + sizeof tag);
  writer.write(tag);
  writer.write_raw(body);
  return writer.take();
}

}  // namespace

/// What a Receipt points to.
class Channel::Hold {
 public:
  explicit Hold(const Arrival& arrival)
      : origin_(arrival.origin),
        lane_(arrival.lane),
        number_(arrival.number),
        bytes_(arrival.header.size() + arrival.payload.size()) {
    if (const auto channel = origin_.lock()) (*channel)->state_of(lane_).pending.insert(number_);
  }
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;

  ~Hold() {
    const auto channel = origin_.lock();
    if (!channel) return;
    (*channel)->state_of(lane_).pending.erase(number_);
    (*channel)->owe_acknowledgement(bytes_);
  }

 private:
  Origin origin_;
  link::Lane lane_;
  std::uint64_t number_;
  std::size_t bytes_;
};

Receipt Channel::Arrival::receipt() const { return std::make_shared<Hold>(*this); }

Packet Channel::Arrival::packet() { return {Buffer(Bytes(header)), payload.bytes(), lane, receipt()}; }

Channel::Channel(Loop& loop, Handlers handlers)
    : loop_(loop),
      handlers_(std::make_shared<const Handlers>(std::move(handlers))),
      self_(std::make_shared<Channel*>(this)) {}

// ---- Links

void Channel::attach(std::unique_ptr<link::Link> link, const protocol::Frame* first) {
  const bool is_first_link = !std::exchange(was_attached_, true);
  link_ = std::move(link);
  link_is_proven_ = is_first_link;
  link_age_ = 0;
  bytes_heard_ = link_->bytes_received();
  link_->start({.on_closed = [this](const Error& why) { close(why); },
                .on_payload = [this](BytesView wire, Payload payload) { receive(wire, std::move(payload)); }});

  if (first != nullptr) send(*first);
  for (const LaneState& lane : lanes_) {
    for (const Kept& kept : lane.kept) {
      if (kept.number > lane.last_arrived) transmit(kept);
    }
  }
  if (!is_first_link) send_heartbeat();
}

std::unique_ptr<link::Link> Channel::detach() {
  if (link_) link_->start({.on_payload = [](BytesView /*wire*/, const Payload& /*payload*/) {}});
  return std::move(link_);
}

void Channel::change_neighbour() {
  self_ = std::make_shared<Channel*>(this);
  neighbours_silence_ = neighbours_drift_ = 0;
  for (LaneState& lane : lanes_) {
    lane.last_arrived = 0;
    lane.last_received = 0;
    lane.pending.clear();
  }
}

void Channel::close(const Error& why) {
  const Error reason = why;  // NOLINT(performance-unnecessary-copy-initialization): `why` may be the link's
  link_.reset();
  std::shared_ptr(handlers_)->on_closed(reason);
}

// ---- Sending

void Channel::send(Packet packet) {
  LaneState& lane = state_of(packet.lane);
  lane.kept.push_back({++lane.last_sent, std::move(packet)});
  if (link_) transmit(lane.kept.back());
}

void Channel::transmit(const Kept& kept) {
  const auto& [header, payload, lane, receipt] = kept.packet;
  link_->send(tagged(2 * kept.number + static_cast<unsigned>(lane), header.view()), payload, lane);
}

void Channel::send(const protocol::Frame& frame) {
  if (link_) send(*link_, frame);
}

void Channel::send(link::Link& link, const protocol::Frame& frame) { link.send(tagged(0, protocol::write(frame))); }

void Channel::send_heartbeat() {
  protocol::Heartbeat heartbeat{.silence = silence_, .drift = drift_};
  for (std::size_t index = 0; index < lanes_.size(); ++index) {
    const LaneState& lane = lanes_[index];
    heartbeat.lanes[index] = {lane.last_received, {lane.pending.begin(), lane.pending.end()}};
  }
  unacknowledged_bytes_ = 0;
  acknowledging_.reset();
  send(std::move(heartbeat));
}

/// The heartbeat is sent from the loop and never from here: the news that a route has closed must leave before the
/// acknowledgement of the messages that were dropped with that route.
void Channel::owe_acknowledgement(std::size_t bytes) {
  unacknowledged_bytes_ += bytes + kept_packet_overhead;
  if (unacknowledged_bytes_ >= acknowledgement_batch && !acknowledging_)
    acknowledging_ = loop_.after({}, [this] { send_heartbeat(); });
}

void Channel::withdraw(const std::function<bool(const Packet&)>& take) {
  for (LaneState& lane : lanes_) lane.kept.remove_if([&](const Kept& kept) { return take(kept.packet); });
}

// ---- Receiving

void Channel::receive(BytesView wire, Payload payload) {
  std::optional<protocol::Frame> frame;
  std::optional<Arrival> arrival;
  try {
    Reader reader(wire);
    if (const auto tag = reader.read<std::uint64_t>(); tag == 0) {
      frame = protocol::read_frame(reader.rest());
    } else {
      arrival = Arrival{protocol::read_message(reader.rest()), reader.rest(), std::move(payload),
                        static_cast<link::Lane>(tag % 2),      tag / 2,       self_};
    }
  } catch (const Error& why) {
    return close(why);
  }

  const auto handlers = handlers_;
  if (frame) {
    if (const auto* heartbeat = std::get_if<protocol::Heartbeat>(&*frame)) take_heartbeat(*heartbeat);
    handlers->on_frame(*frame);
  } else if (LaneState& lane = state_of(arrival->lane); arrival->number > lane.last_received) {
    lane.last_received = arrival->number;
    owe_acknowledgement(wire.size() + arrival->payload.size());
    handlers->on_message(*arrival);
  }
}

void Channel::take_heartbeat(const protocol::Heartbeat& heartbeat) {
  link_is_proven_ = heard_heartbeat_ = true;
  neighbours_silence_ = heartbeat.silence;
  neighbours_drift_ = heartbeat.drift;
  for (std::size_t index = 0; index < lanes_.size(); ++index) {
    const auto& [received, pending] = heartbeat.lanes[index];
    LaneState& lane = lanes_[index];
    lane.last_arrived = received;
    for (auto kept = lane.kept.begin(); kept != lane.kept.end() && kept->number <= received;)
      kept = std::ranges::binary_search(pending, kept->number) ? std::next(kept) : lane.kept.erase(kept);
  }
}

// ---- Liveness

void Channel::tick(unsigned drift) {
  drift_ = drift;
  if (!was_attached_) return;
  const std::uint64_t fresh = link_ ? link_->bytes_received() - bytes_heard_ : 0;
  bytes_heard_ += fresh;
  const bool heard = std::exchange(heard_heartbeat_, false) || fresh >= (link_is_proven_ ? 1 : bytes_that_prove_life);
  silence_ = heard ? 0 : silence_ + 1;
  ++link_age_;
  send_heartbeat();
}

bool Channel::wants_new_link() const {
  return !link_ || (link_age_ >= ticks_until_new_link && mutual_silence() >= ticks_until_new_link);
}

}  // namespace muster::overlay
