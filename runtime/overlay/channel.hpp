// The messages between two neighbours, over whichever link they have at the moment.
//
// Nothing above the overlay repeats, numbers or repairs a message. These invariants make that safe:
//
// 1. The messages of each lane are numbered, and the receiver takes a number once. On a new link the sender sends again
//    all that it does not know to have arrived.
// 2. The sender keeps a message after it has arrived, until the neighbour acknowledges that it has reached its goal. A
//    relay does so only when its own copies have been acknowledged; until then it holds a Receipt. So whatever a relay
//    holds, the daemon that gave it to the relay holds too, and a relay's death loses nothing.
// 3. A message may therefore come twice, by an old route and a new one. Tree tells the repeat by the head's number for
//    a multicast, and by the sender's for a unicast, and takes the unicasts of one flow in order. Answers,
//    announcements and news of routes do no harm when they come twice.
// 4. A message is dropped only when it has reached its goal, or its goal is declared lost. A lost daemon never comes
//    back: its host gets a new id.
// 5. Acknowledgements ride on the heartbeats, of which each end sends one a tick, and one more whenever 256 KiB are
//    unacknowledged. So a channel keeps little more than is under way.
#pragma once

#include <array>
#include <list>
#include <memory>
#include <muster/loop.hpp>
#include <set>

#include "runtime/link/link.hpp"
#include "runtime/protocol/tree.hpp"

namespace muster::overlay {

/// Silence is counted in ticks and not read off the clock, so a process that was itself stopped accuses nobody.
inline constexpr unsigned ticks_per_timeout = 20;
/// A link that has been silent for so many ticks is replaced.
inline constexpr unsigned ticks_until_new_link = 3;

/// Keeps a message unacknowledged for as long as any copy of it lives.
using Receipt = std::shared_ptr<const void>;

/// A message as it travels.
struct Packet {
  /// An encoded protocol::Message.
  Buffer header;
  Buffer payload;
  link::Lane lane = link::Lane::control;
  /// Dropped when the packet has reached its goal.
  Receipt receipt;
};

/// A handler may drop the channel.
class Channel {
  /// The channel by which a message came. It expires when that channel is dropped or changes its neighbour.
  using Origin = std::weak_ptr<Channel*>;

 public:
  /// A message that has come. It is acknowledged when the handler returns, unless that has taken a receipt.
  struct Arrival {
    protocol::Message message;
    BytesView header;
    Payload payload;
    link::Lane lane;
    std::uint64_t number;
    Origin origin;

    Receipt receipt() const;
    /// A copy to pass on, which holds a receipt for this arrival.
    Packet packet();
  };

  struct Handlers {
    std::function<void(Arrival&)> on_message;
    std::function<void(protocol::Frame&)> on_frame;
    /// The link has closed, or has carried a malformed message. The channel waits for another.
    std::function<void(const Error& why)> on_closed;
  };

  Channel(Loop& loop, Handlers handlers);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  /// Replaces the link. `first` goes ahead of the messages that the neighbour may lack.
  void attach(std::unique_ptr<link::Link> link, const protocol::Frame* first = nullptr);
  /// Gives the link up, still open. What arrives on it is ignored from now on.
  std::unique_ptr<link::Link> detach();
  /// The next link leads to another neighbour, who is sent all that is kept.
  void change_neighbour();
  const link::Link* link() const { return link_.get(); }
  bool was_attached() const { return was_attached_; }

  /// The packet waits if there is no link.
  void send(Packet packet);
  /// The frame is lost if there is no link.
  void send(const protocol::Frame& frame);
  /// For a link that gets no channel, such as that of a refused caller.
  static void send(link::Link& link, const protocol::Frame& frame);
  void send_heartbeat();
  /// Shows `take` each packet that is kept, oldest first in its lane, and forgets those for which it returns true.
  void withdraw(const std::function<bool(const Packet&)>& take);

  /// Sends a heartbeat, and counts the neighbour's silence from its first link on. A parent gives its Uplink::drift().
  void tick(unsigned drift = 0);
  /// See protocol::Heartbeat.
  unsigned neighbours_drift() const { return neighbours_drift_; }
  unsigned silence() const { return silence_; }
  /// The most that either end's silence can be, as far as this end knows.
  unsigned mutual_silence() const { return silence_ + neighbours_silence_; }
  /// One tick early, since the last sign of life came up to a tick before it was noticed.
  bool has_timed_out() const { return silence_ >= ticks_per_timeout - 1; }
  /// Whether the link has gone so quiet that a new one would do better: TCP resumes only long after an outage.
  bool wants_new_link() const;

 private:
  struct Kept {
    std::uint64_t number;
    Packet packet;
  };
  struct LaneState {
    std::list<Kept> kept;
    std::uint64_t last_sent = 0;
    /// The number of the last message that the neighbour is known to have received.
    std::uint64_t last_arrived = 0;
    std::uint64_t last_received = 0;
    /// The numbers of the received messages that a receipt still holds.
    std::set<std::uint64_t> pending;
  };
  class Hold;

  LaneState& state_of(link::Lane lane) { return lanes_[static_cast<std::size_t>(lane)]; }
  void transmit(const Kept& kept);
  void receive(BytesView wire, Payload payload);
  void take_heartbeat(const protocol::Heartbeat& heartbeat);
  void close(const Error& why);
  void owe_acknowledgement(std::size_t bytes);

  Loop& loop_;
  std::shared_ptr<const Handlers> handlers_;
  std::unique_ptr<link::Link> link_;
  std::array<LaneState, 2> lanes_;
  std::size_t unacknowledged_bytes_ = 0;
  Handle acknowledging_;

  bool was_attached_ = false;
  /// This is the first link, or a heartbeat has come on it, behind all that the neighbour had to send again. Until
  /// then a few bytes are no sign of life, since the network may pass small packets and drop large ones.
  bool link_is_proven_ = false;
  bool heard_heartbeat_ = false;
  std::uint64_t bytes_heard_ = 0;
  unsigned link_age_ = 0;
  unsigned silence_ = 0;
  unsigned neighbours_silence_ = 0;
  unsigned drift_ = 0;
  unsigned neighbours_drift_ = 0;
  /// The last member, so that no receipt finds the channel half destroyed.
  std::shared_ptr<Channel*> self_;
};

}  // namespace muster::overlay
