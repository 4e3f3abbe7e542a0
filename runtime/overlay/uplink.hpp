// A daemon's channel to its parent, and the dialling that keeps it up. routes.hpp has the parent's and the head's side.
//
// Time is counted in ticks, twenty to a runtime_host_timeout.
//
//   When                                  The daemon                            Its parent
//   the link closes                       dials again, and starts a DeathWatch  starts a DeathWatch
//   the DeathWatch finds the peer dead    turns to the head                     reports the child lost
//   3 silent ticks                        dials its parent anew each tick
//   17 ticks of drift()                   dials the head too
//   19 silent ticks                                                             reports the child lost
//   20 silent ticks, or 23 below the      is cut off: it kills its ranks
//   head's children                       and exits
//
// 1. It is always the child that dials, and of two links the later dial wins. So the two ends never disagree about
//    their link.
// 2. A daemon has one parent at a time. When that parent is dead, refuses the daemon, or has been out of reach for too
//    long, the daemon turns to the head, with its branch, and stays there.
// 3. An orphan dials the head before the head declares it lost, since its drift is never less than the time that the
//    head has counted. Two rules keep it so. Once a link has gone silent, only a new link proves that the parent lives,
//    because the old one may still deliver what a dead parent had sent. And the time for which the daemon was stopped
//    counts too, though the daemon then still gives its parent two ticks, so that a suspended DVM keeps its tree.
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
    /// The purpose of each dial after the Welcome.
    std::function<protocol::Attach()> attachment;
    /// Neither the parent nor the head is left. Nothing is sent or dialled any more.
    std::function<void(const Error& why)> on_cut_off;
  };

  Uplink(mca::Registry& registry, link::Switchboard& switchboard, const Duration& host_timeout, Handlers handlers);

  /// Dials the daemon that launched this one, or the head. The contact may end with a tunnel.
  void connect(const link::Contact& contact, DaemonId peer, protocol::Greeting::Purpose purpose, Duration deadline);
  void send(Packet packet) { channel_.send(std::move(packet)); }
  /// Closes the link for good. The packets that the channel keeps stay unacknowledged, so their senders keep them.
  void leave(const std::optional<protocol::Farewell>& farewell);
  void tick();

  /// The ticks that have passed without proof that this link and those above it work. For so long this daemon may have
  /// been out of the head's reach.
  unsigned drift() const { return std::max(lapse_, channel_.silence() + channel_.neighbours_drift()); }
  DaemonId parent() const { return parent_.id; }
  /// The one address by which the latest link was made.
  const link::Contact& dialled() const { return dialled_; }
  /// Whether the link runs over the launch agent's streams, in which case no network is likely to work.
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
  /// The purpose of each dial until the Welcome: a LaunchReport or a Join.
  std::optional<protocol::Greeting::Purpose> first_purpose_;
  /// The address at which the parent has answered.
  link::Contact dialled_;
  bool has_left_ = false;
  /// The link has gone silent, or this process was stopped. What the link delivers from then on may be old, or it may
  /// work in one direction only, so it must be replaced.
  bool doubts_link_ = false;
  /// The ticks since both ends were last known to hear each other.
  unsigned lapse_ = 0;
  std::uint32_t dials_begun_ = 0;
  std::uint32_t redials_ = 0;
  unsigned ticks_without_first_link_ = 0;
  Duration last_tick_{};
  /// The silence after which this daemon is cut off.
  unsigned silence_limit_ = ticks_per_timeout;

  /// Several dials run at once, since a connect that began during an outage retries too seldom.
  std::list<Handle> dials_;
  /// Earlier links stay open until a heartbeat comes on the present one, since the parent would take an orderly close
  /// for this daemon's death.
  std::vector<std::unique_ptr<link::Link>> retired_;
  Handle death_watch_;
  Handle redial_timer_;
};

}  // namespace muster::overlay
