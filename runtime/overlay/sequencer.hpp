// Numbers the unicasts between this daemon and each other one. When a route changes, a unicast may come twice or ahead
// of its turn; here each is taken once, and in order.
#pragma once

#include <map>

#include "framework/os/spool.hpp"
#include "runtime/overlay/shape.hpp"

namespace muster::overlay {

class Sequencer {
 public:
  using Deliver = std::function<void(DaemonId from, protocol::Flow flow, BytesView body, Payload payload)>;

  explicit Sequencer(Deliver deliver) : deliver_(std::move(deliver)) {}

  std::uint64_t next_number(DaemonId to, protocol::Flow flow) { return flows_[{to, flow}].sent++; }
  void receive(const protocol::Unicast& unicast, Payload payload);
  /// Drops the unicasts from these daemons that still wait for an earlier one.
  void forget(const IdSet& lost);

 private:
  using Key = std::pair<DaemonId, protocol::Flow>;
  struct Counts {
    std::uint64_t sent = 0;
    std::uint64_t delivered = 0;
  };
  struct Early {
    Bytes body;
    Buffer payload;
  };

  Deliver deliver_;
  std::map<Key, Counts> flows_;
  std::map<std::pair<Key, std::uint64_t>, Early> early_;
};

}  // namespace muster::overlay
