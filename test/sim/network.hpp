// Simulated hosts, and the network between them.
#pragma once

#include <cstdint>
#include <map>
#include <muster/transport.hpp>
#include <string>
#include <unordered_map>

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
  /// Breaks the connections between the two, losing what is under way, and refuses new ones.
  void cut(Node& one, Node& other);

 private:
  friend class Node;
  friend class Socket;
  friend class VirtualTransport;

  struct Fault {
    Duration stalled_until{};
    bool cut = false;
  };

  Fault& fault(const Node& one, const Node& other) { return faults_[std::minmax({&one, &other})]; }
  Fault fault_of(const Node& one, const Node& other) const;
  void maybe_stall(const Node& one, const Node& other);

  Model model_;
  Chance chance_;
  Timeline timeline_;
  std::unordered_map<std::string, Node> nodes_;
  std::map<std::pair<const Node*, const Node*>, Fault> faults_;
  std::uint32_t stall_odds_ = 0;
  Duration longest_stall_{};
};

}  // namespace muster::sim
