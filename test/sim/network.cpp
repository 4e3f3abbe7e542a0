#include "test/sim/network.hpp"

#include "test/sim/socket.hpp"

namespace muster::sim {

namespace {

Duration back_off(Duration time, Duration pause, const auto& is_dropped) {
  for (; is_dropped(time); pause = std::min(2 * pause, Network::longest_rto)) time += pause;
  return time;
}

}  // namespace

Node::Node(Network& network, std::string name)
    : VirtualLoop(network.timeline()), network_(network), name_(std::move(name)) {}

void Node::kill() {
  VirtualLoop::kill();
  listeners_.clear();
  for (const auto& [number, socket] : sockets_) socket->hang_up();
}

std::vector<const Node*> Node::connections() const {
  std::vector<const Node*> peers;
  for (const auto& [number, socket] : sockets_)
    if (!killed() && !socket->closed()) peers.push_back(&socket->remote());
  return peers;
}

Duration Node::dispatch(std::size_t size) {
  using std::chrono::nanoseconds;
  const Model& model = network_.model_;
  ++sent.messages;
  sent.bytes += size;
  busy_until_ = std::max<nanoseconds>(busy_until_, now()) + model.overhead +
                nanoseconds(size * std::nano::den / model.bytes_per_second);
  return std::chrono::ceil<Duration>(busy_until_) + model.latency + network_.chance_.up_to(model.jitter);
}

void Node::send(Node& to, std::size_t size, Callback on_arrival) {
  if (killed()) return;
  network_.maybe_stall(*this, to);
  to.post_after(dispatch(size) - now(), [this, &to, size, on_arrival = std::move(on_arrival)]() mutable {
    to.arrive(*this, size, std::move(on_arrival));
  });
}

void Node::arrive(const Node& from, std::size_t size, Callback on_arrival) {
  if (const Duration left = network_.fault_of(from, *this).stalled_until - now(); left > Duration::zero()) {
    return post_after(left, [this, &from, size, on_arrival = std::move(on_arrival)]() mutable {
      arrive(from, size, std::move(on_arrival));
    });
  }
  ++received.messages;
  received.bytes += size;
  on_arrival();
}

Network::~Network() {
  // Queued callbacks may own sockets, which need their nodes.
  for (auto& [name, node] : nodes_) node.kill();
  timeline_.run();
}

Node& Network::node(const std::string& name) { return nodes_.try_emplace(name, *this, name).first->second; }

Network::Fault Network::fault_of(const Node& one, const Node& other) const {
  const auto found = faults_.find(std::minmax({&one, &other}));
  return found == faults_.end() ? Fault{} : found->second;
}

void Network::stall(const Node& one, const Node& other, Duration time) {
  Duration& until = fault(one, other).stalled_until;
  until = std::max(until, timeline_.now() + time);
}

void Network::stall_at_random(std::uint32_t count, Duration longest) {
  stall_odds_ = count;
  longest_stall_ = longest;
}

void Network::maybe_stall(const Node& one, const Node& other) {
  if (stall_odds_ > 0 && chance_.one_in(stall_odds_)) stall(one, other, chance_.up_to(longest_stall_));
}

void Network::reset(Node& node, const Node* peer) {  // NOLINT(readability-convert-member-functions-to-static)
  for (const auto& [number, socket] : node.sockets_)
    if (peer == nullptr || &socket->remote() == peer) socket->reset();
}

void Network::cut(Node& one, Node& other) {
  fault(one, other).cut = true;
  reset(one, &other);
  reset(other, &one);
}

void Network::outage(const Node& node, const Node* peer, Duration length, Direction direction) {
  const Duration now = timeline_.now();
  if (direction != Direction::incoming) outages_.push_back({&node, peer, now, now + length});
  if (direction != Direction::outgoing) outages_.push_back({peer, &node, now, now + length});
}

bool Network::drops(const Node& from, const Node& to, Duration time) const {
  return &from != &to && std::ranges::any_of(outages_, [&](const Outage& outage) {
    return outage.begin <= time && time < outage.end && (outage.from == nullptr || outage.from == &from) &&
           (outage.to == nullptr || outage.to == &to);
  });
}

Duration Network::delivery(const Node& from, const Node& to, Duration time) const {
  return back_off(time, shortest_rto, [&](Duration then) { return drops(from, to, then); });
}

Duration Network::round_trip(const Node& from, const Node& to, Duration time, Duration first_pause) const {
  return back_off(time, first_pause, [&](Duration then) { return drops(from, to, then) || drops(to, from, then); });
}

/// An address is "NODE:NUMBER".
class VirtualTransport final : public Transport {
 public:
  explicit VirtualTransport(Context& context) : node_(dynamic_cast<Node&>(context.loop())) {}

  std::unique_ptr<Listener> listen(AcceptHandler on_accept) override {
    return std::make_unique<Port>(node_, std::move(on_accept));
  }

  Handle connect(const std::string& address, ConnectHandler on_done) override {
    const auto colon = address.rfind(':');
    const auto remote = node_.network().nodes_.find(address.substr(0, colon));
    if (colon == std::string::npos || remote == node_.network().nodes_.end())
      return node_.after({}, [address, on_done] { on_done(Error(concat("no host has the address ", address))); });
    const std::uint64_t port = std::stoull(address.substr(colon + 1));
    return std::make_unique<Attempt>(node_, remote->second, port, std::move(on_done));
  }

 private:
  class Port final : public Listener {
   public:
    Port(Node& node, AcceptHandler on_accept) : node_(node), number_(++node.last_number_) {
      node_.listeners_[number_] = std::move(on_accept);
    }
    ~Port() override { node_.listeners_.erase(number_); }
    std::vector<std::string> addresses() const override { return {concat(node_.name(), ':', number_)}; }

   private:
    Node& node_;
    std::uint64_t number_;
  };

  /// Takes one round trip. The kernel answers for a frozen process, and refuses for a dead one.
  class Attempt final : public Interface {
   public:
    Attempt(Node& node, Node& remote, std::uint64_t port, ConnectHandler on_done)
        : node_(node),
          remote_(remote),
          port_(port),
          on_done_(std::move(on_done)),
          first_answer_(node.now() + 2 * node.network().model_.latency) {
      wait(first_answer_ - node_.now());
    }

   private:
    void wait(Duration time) {
      timer_ = node_.after(time, [this] { finish(); });
    }

    void finish() {
      const auto fault = node_.network().fault_of(node_, remote_);
      const Duration due = std::max(fault.stalled_until,
                                    node_.network().round_trip(node_, remote_, first_answer_, Network::connect_rto));
      if (due > node_.now()) return wait(due - node_.now());
      const ConnectHandler on_done = std::move(on_done_);
      if (fault.cut || !remote_.listeners_.contains(port_)) return on_done(os_error("cannot connect", ECONNREFUSED));

      auto [near, far] = Socket::pair(node_, remote_);
      remote_.post([&remote = remote_, port = port_, end = std::make_shared<std::unique_ptr<Socket>>(std::move(far))] {
        const auto listener = remote.listeners_.find(port);
        if (listener != remote.listeners_.end()) AcceptHandler(listener->second)(std::move(*end));
      });
      on_done(std::unique_ptr<Connection>(std::move(near)));
    }

    Node& node_;
    Node& remote_;
    std::uint64_t port_;
    ConnectHandler on_done_;
    Duration first_answer_;
    Handle timer_;
  };

  Node& node_;
};

constinit const ComponentDescriptor Network::transport =
    describe_component<VirtualTransport>("virtual", {.priority = 100, .summary = "the simulator's network"});

}  // namespace muster::sim
