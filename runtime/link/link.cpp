#include "runtime/link/link.hpp"

#include "framework/os/stream_connection.hpp"
#include "runtime/link/link_regions.hpp"

namespace muster::link {

namespace {

/// Bulk data goes to the connection only while less than this waits there, since control cannot overtake it there.
constexpr std::size_t bulk_window = std::size_t{128} << 10;

std::size_t wire_size(const Frame& frame) { return Seal::overhead + frame.header.size() + frame.payload.size(); }

}  // namespace

Link::Link(Loop& loop, std::unique_ptr<Connection> connection, const Seal& seal, std::string transport)
    : loop_(loop), connection_(std::move(connection)), seal_(seal), transport_(std::move(transport)) {
  connection_->limit_messages(Connection::largest_message);
  connection_->start({.on_message = [this](Buffer message) { arrive(Payload(std::move(message))); },
                      .on_drained = [this] { drained(); },
                      .on_closed = [this](const Error& why) { arrive(why); }});
}

Link::~Link() = default;

void Link::start(Handlers handlers) {
  handlers_ = std::make_shared<const Handlers>(std::move(handlers));
  if (!early_.empty()) catching_up_ = loop_.after(Duration::zero(), [this] { catch_up(); });
}

void Link::send(Bytes header, Buffer payload, Lane lane) {
  enqueue({FrameKind::message, std::move(header), std::move(payload)}, lane);
}

void Link::send_clear(Bytes header, Buffer payload, Lane lane) {
  enqueue({FrameKind::clear, std::move(header), std::move(payload)}, lane);
}

Regions& Link::regions() {
  if (!regions_) {
    regions_ = std::make_unique<LinkRegions>(connection_, [this](Bytes header, Buffer payload) {
      enqueue({FrameKind::region, std::move(header), std::move(payload)}, Lane::bulk);
    });
  }
  return *regions_;
}

void Link::use_spools(const Spools& spools) {
  if (auto* spooling = connection_ ? connection_->extension<Spooling>() : nullptr)
    spooling->spool_large_messages(spools, [this](Payload message) { arrive(std::move(message)); });
}

std::size_t Link::backlog() const { return connection_ ? connection_->backlog() + bulk_bytes_ : 0; }

std::uint64_t Link::bytes_received() const { return connection_ ? connection_->bytes_received() : received_in_all_; }

void Link::enqueue(Frame frame, Lane lane) {
  if (!connection_) return;
  if (lane == Lane::control || (bulk_.empty() && takes_bulk())) return transmit(std::move(frame));
  bulk_bytes_ += wire_size(frame);
  bulk_.push_back(std::move(frame));
}

void Link::transmit(Frame frame) {
  Bytes head = seal_.wrap(frame);
  connection_->send(std::move(head), frame.payload.bytes());
}

bool Link::takes_bulk() const { return connection_->backlog() < bulk_window; }

void Link::drained() {
  while (!bulk_.empty() && takes_bulk()) {
    Frame frame = std::move(bulk_.front());
    bulk_.pop_front();
    bulk_bytes_ -= wire_size(frame);
    transmit(std::move(frame));
  }
  if (const auto handlers = handlers_; handlers && handlers->on_drained && backlog() == 0) handlers->on_drained();
}

void Link::arrive(Result<Payload> arrival) {
  if (handlers_ && early_.empty()) return deliver(std::move(arrival));
  early_.push_back(std::move(arrival));
}

void Link::catch_up() {
  for (const auto alive = lifetime_.watch(); !alive.expired() && !early_.empty();) {
    Result<Payload> arrival = std::move(early_.front());
    early_.pop_front();
    deliver(std::move(arrival));
  }
}

void Link::deliver(Result<Payload> arrival) {
  if (!arrival.ok()) return close(arrival.error());
  // Only what the peer did wrong closes the link. What a handler throws is its owner's business.
  Frame frame{};
  Callback notice;
  try {
    frame = seal_.unwrap(std::move(arrival.value()));
    if (frame.kind == FrameKind::region && regions_)
      notice = regions_->receive(frame.header, frame.payload.bytes().view());
  } catch (const Error& why) {
    return close(why);
  }
  if (frame.kind != FrameKind::region) return dispatch(std::move(frame));
  if (notice) notice();
}

void Link::dispatch(Frame frame) {
  const auto handlers = handlers_;
  if (frame.kind == FrameKind::message && handlers->on_payload) {
    handlers->on_payload(frame.header, std::move(frame.payload));
  } else if (frame.kind == FrameKind::message) {
    handlers->on_message(frame.header, frame.payload.bytes());
  } else if (frame.kind == FrameKind::clear && handlers->on_clear_message) {
    handlers->on_clear_message(frame.header, frame.payload.bytes());
  } else {
    close(Error("a message came that was not sealed as it should be"));
  }
}

void Link::close(const Error& why) {
  received_in_all_ = connection_->bytes_received();
  connection_.reset();
  bulk_.clear();
  early_.clear();
  if (const auto handlers = handlers_; handlers->on_closed) handlers->on_closed(why);
}

}  // namespace muster::link
