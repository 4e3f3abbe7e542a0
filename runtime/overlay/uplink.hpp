// A daemon's channel to its parent, and the dialling that keeps it up. It is always the child that dials.
//
// A link that closes or goes quiet is replaced by a new one to the same parent. A daemon turns to the head instead when
// its parent is dead or has dismissed it, or when its drift nears the host timeout. It then stays with the head.
#pragma once

#include <algorithm>
#include <list>

#include "runtime/link/switchboard.hpp"
#include "runtime/overlay/channel.hpp"
#include "runtime/overlay/shape.hpp"

namespace muster::overlay {

class Uplink {
 public:
  struct Handlers {
    std::function<void(Channel::Arrival&)> on_message;
    /// Called once.
    std::function<void(protocol::Welcome&)> on_welcome;
    /// What to say when dialling, once welcomed.
    std::function<protocol::Attach()> attachment;
    /// Neither the parent nor the head is left. Nothing is sent or dialled any more.
    std::function<void(const Error& why)> on_cut_off;
  };

  Uplink(mca::Registry& registry, link::Switchboard& switchboard, const Duration& host_timeout, Handlers handlers);

  /// Calls the daemon that launched this one, or the head. The contact may end with a tunnel.
  void connect(const link::Contact& contact, DaemonId peer, protocol::Greeting::Purpose purpose, Duration deadline);
  void send(Packet packet) { channel_.send(std::move(packet)); }
  /// Closes the link for good. What is kept stays unacknowledged, so that its senders keep it too.
  void leave(const std::optional<protocol::Farewell>& farewell);
  void tick();

  /// For how many ticks this daemon may have been out of the head's reach.
  unsigned drift() const { return std::max(lapse_, channel_.silence() + channel_.neighbours_drift()); }
  DaemonId parent() const { return parent_.id; }
  /// The one address by which the latest link was made.
  const link::Contact& dialled() const { return dialled_; }
  /// Whether the link is no network's, so that no other is likely to work.
  bool is_tunnelled() const { return channel_.link() != nullptr && link::is_tunnel(channel_.link()->transport()); }

 private:
  struct Peer {
    DaemonId id = protocol::head_id;
    link::Contact contact;
  };

  void dial(DaemonId peer, const link::Contact& contact, Duration deadline,
            std::function<void(const Error&)> on_failed);
  void redial(const Peer& peer);
  void attach(DaemonId peer, std::unique_ptr<link::Link> link);
  void retire_link();
  void take_frame(protocol::Frame& frame);
  void welcomed(protocol::Welcome& welcome);
  void closed(const Error& why);
  void count_lapse();
  void give_parent_up(const Error& why);
  void turn_to(Peer parent);
  void cut_off(const Error& why);
  bool can_turn_to_head() const { return parent_.id != protocol::head_id && !head_.contact.empty(); }

  mca::Registry& registry_;
  link::Switchboard& switchboard_;
  const Duration& host_timeout_;
  Handlers handlers_;
  Channel channel_;
  Peer parent_;
  /// No contact until the Welcome.
  Peer head_;
  /// What to say when dialling, until the Welcome.
  std::optional<protocol::Greeting::Purpose> first_purpose_;
  /// The address at which the parent has answered.
  link::Contact dialled_;
  bool has_left_ = false;
  /// It has gone quiet. What it brings from then on may be old, or may pass one way only, so it must be replaced.
  bool doubts_link_ = false;
  /// The ticks since both ends were last known to hear each other.
  unsigned lapse_ = 0;
  std::uint32_t dials_begun_ = 0;
  std::uint32_t redials_ = 0;
  unsigned ticks_without_first_link_ = 0;
  Duration last_tick_{};
  /// The silence after which this daemon is cut off.
  unsigned silence_limit_ = ticks_per_timeout;

  /// They overlap, since one that began during an outage retries too seldom.
  std::list<Handle> dials_;
  /// Earlier links stay open until the present one has proved itself, since an orderly close would look like death.
  std::vector<std::unique_ptr<link::Link>> retired_;
  Handle death_watch_;
  Handle redial_timer_;
};

}  // namespace muster::overlay
