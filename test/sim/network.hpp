// Simulated hosts, and the network between them.
#pragma once

#include <cstdint>
#include <map>
#include <muster/transport.hpp>
#include <string>
#include <unordered_map>
#include <vector>

#include "test/sim/seed.hpp"
#include "test/sim/virtual_loop.hpp"

namespace muster::sim {

/// A message leaves when those that its host sent before have left, and arrives a latency later.
struct Model {
  Duration latency{50};
  /// Each message takes up to this much longer, by chance. So links overtake one another.
  Duration jitter{20};
  std::uint64_t bytes_per_second = 1'250'000'000;
  /// The sender's own time for each message.
  Duration overhead{2};
};

struct Traffic {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
};

/// Which of a host's packets an outage drops.
enum class Direction : std::uint8_t { both, outgoing, incoming };

class Network;
class Socket;

/// A host with one process, and that process's loop. Give it to the process as Services::loop.
class Node final : public VirtualLoop {
 public:
  Node(Network& network, std::string name);

  const std::string& name() const { return name_; }
  Network& network() const { return network_; }
  /// Also closes the node's connections, as the kernel would. For a host that falls silent, use freeze().
  void kill() override;
  /// Calls back on the other's loop when a message of that size would arrive. Such messages keep no order.
  void send(Node& to, std::size_t size, Callback on_arrival);
  /// The far end of each connection that this node holds open.
  std::vector<const Node*> connections() const;

  Traffic sent;
  Traffic received;

 private:
  friend class Network;
  friend class Socket;
  friend class VirtualTransport;

  /// Counts a message as sent, and returns the time of its arrival.
  Duration dispatch(std::size_t size);
  void arrive(const Node& from, std::size_t size, Callback on_arrival);

  Network& network_;
  std::string name_;
  std::chrono::nanoseconds busy_until_{};
  std::map<std::uint64_t, Socket*> sockets_;
  std::map<std::uint64_t, Transport::AcceptHandler> listeners_;
  std::uint64_t last_number_ = 0;
};

/// It must outlive whatever uses its nodes.
class Network {
 public:
  /// transport/virtual, for Catalog::add. It serves any registry whose loop is a Node.
  static const ComponentDescriptor transport;
  /// Linux's retransmission timeouts: the bounds for data, and the first for a connect.
  static constexpr Duration shortest_rto = std::chrono::milliseconds(200);
  static constexpr Duration longest_rto = std::chrono::seconds(120);
  static constexpr Duration connect_rto = std::chrono::seconds(1);

  explicit Network(std::uint64_t seed, Model model = {}) : model_(model), chance_(seed) {}
  ~Network();

  Timeline& timeline() { return timeline_; }
  Chance& chance() { return chance_; }
  /// The node of that name, made if there is none.
  Node& node(const std::string& name);

  /// Nothing arrives between the two, either way, until that time has passed. Nothing is lost.
  void stall(const Node& one, const Node& other, Duration time);
  /// From now on, one message in `count` stalls its link for up to `longest`.
  void stall_at_random(std::uint32_t count, Duration longest);
  /// Resets the node's connections to `peer`, or all of them if that is null, losing what is under way. The node
  /// learns of it at once, and the far end when the network lets it.
  void reset(Node& node, const Node* peer = nullptr);
  /// Resets the connections between the two, and refuses new ones.
  void cut(Node& one, Node& other);
  /// Drops the packets between the node and `peer`, or any other if that is null. As with TCP, a connection that loses
  /// a packet stays stalled until a retransmission gets through, which may be long after the outage has ended.
  void outage(const Node& node, const Node* peer, Duration length, Direction direction = Direction::both);

  /// When a packet gets through that is first sent at `time`, and again after pauses that double. An outage that
  /// has yet to begin may make that later, so ask again then.
  Duration delivery(const Node& from, const Node& to, Duration time) const;
  /// The same for a packet whose answer must get through too.
  Duration round_trip(const Node& from, const Node& to, Duration time, Duration first_pause = shortest_rto) const;

 private:
  friend class Node;
  friend class Socket;
  friend class VirtualTransport;

  struct Fault {
    Duration stalled_until{};
    bool cut = false;
  };

  /// One way. A null end stands for any node.
  struct Outage {
    const Node* from;
    const Node* to;
    Duration begin;
    Duration end;
  };

  bool drops(const Node& from, const Node& to, Duration time) const;
  Fault& fault(const Node& one, const Node& other) { return faults_[std::minmax({&one, &other})]; }
  Fault fault_of(const Node& one, const Node& other) const;
  void maybe_stall(const Node& one, const Node& other);

  Model model_;
  Chance chance_;
  Timeline timeline_;
  std::unordered_map<std::string, Node> nodes_;
  std::map<std::pair<const Node*, const Node*>, Fault> faults_;
  std::vector<Outage> outages_;
  std::uint32_t stall_odds_ = 0;
  Duration longest_stall_{};
};

}  // namespace muster::sim
