#include "test/sim/socket.hpp"

namespace muster::sim {

namespace {
Error connection_reset() { return os_error("the connection failed", ECONNRESET); }
}  // namespace

std::pair<std::unique_ptr<Socket>, std::unique_ptr<Socket>> Socket::pair(Node& one, Node& other) {
  auto near = std::make_unique<Socket>(one, other);
  auto far = std::make_unique<Socket>(other, one);
  near->peer_ = far.get();
  far->peer_ = near.get();
  return {std::move(near), std::move(far)};
}

Socket::Socket(Node& node, Node& remote) : node_(node), remote_(remote), number_(++node.last_number_) {
  node_.sockets_[number_] = this;
}

Socket::~Socket() {
  hang_up();
  node_.sockets_.erase(number_);
}

void Socket::start(Handlers handlers) {
  handlers_ = std::make_shared<const Handlers>(std::move(handlers));
  await_next();
}

void Socket::send(Bytes head, Buffer body) {
  if (peer_ == nullptr) return;
  const Buffer message = head.empty() ? std::move(body) : Buffer(std::move(head.append(body.view())));
  backlog_ += message.size();
  node_.network().maybe_stall(node_, remote_);
  peer_->expect({node_.dispatch(message.size()), message});
}

void Socket::hang_up() {
  if (peer_ == nullptr) return;
  peer_->peer_ = nullptr;
  const bool has_unread = !incoming_.empty() && next_due() <= node_.now();
  const Duration time = node_.now() + node_.network().model_.latency;
  std::exchange(peer_, nullptr)
      ->expect({time, has_unread ? connection_reset()
                                 : Error("the peer closed the connection").of_kind(Error::Kind::closed_by_peer)});
}

void Socket::reset() {
  if (peer_ != nullptr) peer_->abort({node_.now() + node_.network().model_.latency, connection_reset()});
  peer_ = nullptr;
  abort({node_.now(), connection_reset(), true});
}

void Socket::abort(Arrival reset) {
  peer_ = nullptr;
  incoming_.clear();
  last_attempt_.reset();
  expect(std::move(reset));
}

void Socket::expect(Arrival arrival) {
  if (closed_) return;
  incoming_.push_back(std::move(arrival));
  if (incoming_.size() == 1) await_next();
}

/// A sender that misses an acknowledgement only retransmits, so an outage of the way back stalls the stream too.
Duration Socket::first_attempt() const {
  const Duration time = incoming_.front().time;
  return last_attempt_ ? std::max(time, node_.network().round_trip(remote_, node_, *last_attempt_)) : time;
}

Duration Socket::next_due() const {
  if (incoming_.front().is_local) return incoming_.front().time;
  const Network& network = node_.network();
  return std::max(network.delivery(remote_, node_, first_attempt()), network.fault_of(node_, remote_).stalled_until);
}

void Socket::await_next() {
  if (!handlers_ || incoming_.empty()) return;
  next_ = node_.after(next_due() - node_.now(), [this] { take_next(); });
}

void Socket::take_next() {
  if (next_due() > node_.now()) return await_next();
  last_attempt_ = first_attempt();
  Result<Buffer> message = std::move(incoming_.front().message);
  incoming_.pop_front();
  if (message.ok() && message.value().size() > limit_) message = Error("the peer has sent too long a message");

  const auto handlers = handlers_;  // they may drop this socket
  if (!message.ok()) {
    closed_ = true;
    incoming_.clear();
    drained_.reset();
    hang_up();
    return handlers->on_closed(message.error());
  }
  const std::size_t size = message.value().size();
  bytes_received_ += size + 1;  // an empty message is a sign of life too
  ++node_.received.messages;
  node_.received.bytes += size;
  if (peer_ != nullptr) peer_->acknowledge(size);
  await_next();
  handlers->on_message(std::move(message.value()));
}

void Socket::acknowledge(std::size_t size) {
  backlog_ -= size;
  if (backlog_ > 0 || !handlers_ || !handlers_->on_drained) return;
  drained_ = node_.after({}, [this] {
    const auto handlers = handlers_;
    if (backlog_ == 0 && handlers->on_drained) handlers->on_drained();
  });
}

}  // namespace muster::sim
