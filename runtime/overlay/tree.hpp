// One daemon's place in the tree. Whatever is sent here arrives once, and in order, unless its host is declared lost.
//
// The channels keep each message until it has reached its goal, so a daemon that reattaches is sent, and sends, all
// that a dead relay may have held. The tree drops what then comes a second time. channel.hpp has the invariants.
#pragma once

#include <map>

#include "framework/toolbox/deferred.hpp"
#include "runtime/overlay/answer_merger.hpp"
#include "runtime/overlay/routes.hpp"
#include "runtime/overlay/sequencer.hpp"
#include "runtime/overlay/uplink.hpp"

namespace muster::overlay {

using protocol::Flow;

/// No handler is called from inside a member that sends, not even for a message to this daemon itself.
class Tree {
 public:
  struct Handlers {
    std::function<void(protocol::InquiryId inquiry, BytesView body)> on_multicast;
    std::function<void(DaemonId from, BytesView body, Payload payload)> on_unicast;
    std::function<void(DaemonId from, BytesView body)> on_overlay_note;
    Callback on_child_gone;
    /// See Routes::Handlers.
    std::function<std::string(DaemonId child)> end_agent;

    // On the head alone.
    std::function<void(const protocol::Answers&)> on_answers;
    std::function<void(BytesView body)> on_announcement;
    /// A parent has given this daemon up.
    std::function<void(DaemonId daemon, const Error& why)> on_lost;
    /// See Routes::Handlers.
    std::function<void(const IdSet& daemons, DaemonId parent)> on_overdue;
    /// A daemon has become the head's child, so fewer may be adrift.
    Callback on_adopted = [] {};

    // On the others alone.
    std::function<void(protocol::Welcome&)> on_welcome;
    Callback on_shutdown;
    std::function<void(const Error& why)> on_cut_off;
  };

  Tree(mca::Registry& registry, link::Switchboard& switchboard, const DvmConfig& config);

  Handlers handlers;

  /// Call it once the identity is known.
  void begin(DaemonId id);
  DaemonId id() const { return id_; }
  Routes& routes() { return routes_; }
  Uplink& uplink() { return uplink_; }
  bool is_neighbour(DaemonId other);

  /// On the head.
  void multicast(const IdSet& targets, protocol::InquiryId inquiry, BytesView body);
  /// The bytes that multicast() would send.
  std::size_t size_of_multicast(const IdSet& targets, protocol::InquiryId inquiry, BytesView body) const;
  void answer(protocol::InquiryId inquiry, Bytes what = {}, std::vector<protocol::Tally> tallies = {});
  void announce(BytesView body);
  void send(DaemonId to, BytesView body, Buffer payload = {}, Flow flow = Flow::control);

  /// send() in two steps, for a packet that gets a receipt or takes a side link.
  Packet address(DaemonId to, BytesView body, Buffer payload, Flow flow);
  void route(DaemonId to, Packet packet);
  /// Takes a unicast that has come by any link.
  void receive(Channel::Arrival& arrival);
  /// Nothing more will come from these daemons.
  void forget(const IdSet& lost) { sequencer_.forget(lost); }

  /// Call it `ticks_per_timeout` times in every host timeout.
  void tick();

 private:
  void pass_up(const protocol::Message& message, link::Lane lane, Receipt receipt);
  void pass_announcement(BytesView body, Receipt receipt);
  void take_own(const Packet& packet);
  void deliver(DaemonId from, Flow flow, BytesView body, Payload payload) const;
  void from_parent(Channel::Arrival& arrival);
  void from_child(DaemonId child, Channel::Arrival& arrival);
  void relay(const protocol::Multicast& multicast, const Channel::Arrival& arrival);
  void detached(const protocol::Detached& news, Receipt receipt);

  DaemonId id_ = protocol::head_id;
  /// The number of the last multicast that the head has sent, or that any other daemon has received.
  std::uint64_t last_multicast_ = 0;
  Sequencer sequencer_;
  Routes routes_;
  Uplink uplink_;
  AnswerMerger answers_;
  /// The announcements that were passed up in this tick. Until one is acknowledged, it holds its repeats' receipts.
  std::map<Bytes, std::weak_ptr<std::vector<Receipt>>> announced_;
  Deferred to_self_;
};

}  // namespace muster::overlay
