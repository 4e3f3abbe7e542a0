// One daemon's place in the tree: routes messages through it, and notices when a neighbour is gone.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "framework/toolbox/deferred.hpp"
#include "runtime/overlay/gathers.hpp"
#include "runtime/overlay/neighbour.hpp"

namespace muster::overlay {

using protocol::DaemonId;

/// No handler is called from inside a member that sends, not even for a message to this daemon itself.
class Tree {
 public:
  struct Handlers {
    std::function<void(protocol::InquiryId inquiry, BytesView body)> on_multicast;
    std::function<void(DaemonId from, BytesView body, Payload payload)> on_unicast;
    std::function<void(const protocol::Invitation&)> on_invitation;
    /// A child's link has ended.
    std::function<void(DaemonId child)> on_child_gone;

    // On the head alone.
    std::function<void(const protocol::Answers&)> on_answers;
    std::function<void(BytesView body)> on_announcement;
    std::function<void(const protocol::Detached&)> on_detached;

    // On the others alone. The first takes a Welcome or a Shutdown.
    std::function<void(protocol::Frame&)> on_parent_frame;
    std::function<void(const Error& why)> on_parent_lost;
  };

  Tree(Loop& loop, Duration host_timeout);

  Handlers handlers;

  DaemonId id() const { return id_; }
  void set_id(DaemonId id) { id_ = id; }
  /// The daemons below this one.
  const IdSet& reach() const { return reach_; }
  bool is_neighbour(DaemonId other) const;
  /// Whether what this daemon sends up passes through another on its way to the head.
  bool is_far_from_head() const { return id_ != protocol::head_id && parent_id_ != protocol::head_id; }
  /// Whether the link to the parent is no network's, so that no other is likely to work.
  bool is_tunnelled() const { return parent_ && parent_->transport() == "pipe"; }
  bool has_children() const { return !children_.empty(); }

  /// Has large payloads from the children that attach from now on arrive in spools.
  void use_spools() { spools_.emplace(); }
  void attach_parent(DaemonId parent, std::unique_ptr<link::Link> link);
  void leave_parent() { parent_.reset(); }
  /// From now on, what is sent to `reach` goes to this child, and waits until it is attached.
  void expect_child(DaemonId child, const IdSet& reach);
  void attach_child(DaemonId child, std::unique_ptr<link::Link> link, const protocol::Welcome& welcome);
  /// Closes the child's link, if it has one, and tells the head.
  void drop_child(DaemonId child, std::optional<LaunchStep> step, const Error& why);
  void tell_children(const protocol::Frame& frame);

  /// On the head.
  void multicast(const IdSet& targets, protocol::InquiryId inquiry, BytesView body);
  void answer(protocol::InquiryId inquiry, Bytes what = {});
  void send(DaemonId to, BytesView body, Buffer payload = {}, link::Lane lane = link::Lane::control);
  void announce(BytesView body);
  void invite(const protocol::Invitation& invitation);

  /// Call it `ticks_per_timeout` times in every host timeout.
  void tick();
  /// What to say of a neighbour that has failed its tick.
  Error silence() const;

 private:
  struct Child {
    IdSet reach;
    Neighbour neighbour;
  };

  Child* child_towards(DaemonId target);
  void route(DaemonId to, Packet packet);
  void spread(const protocol::Multicast& multicast, BytesView header);
  void pass_up(Packet packet);
  void take_locally(protocol::Frame& frame, Payload payload);
  void from_parent(protocol::Frame& frame, BytesView header, Payload payload);
  void from_child(DaemonId child, protocol::Frame& frame, BytesView header, Payload payload);
  bool relayed(protocol::Frame& frame, BytesView header, Payload& payload);
  void detach(protocol::Detached detached);
  void lose_parent(const Error& why);

  Duration host_timeout_;
  DaemonId id_ = protocol::head_id;
  DaemonId parent_id_ = protocol::head_id;
  std::optional<Spools> spools_;
  std::optional<Neighbour> parent_;
  std::map<DaemonId, Child> children_;
  IdSet reach_;
  Gathers gathers_;
  std::set<Bytes> announced_;
  Deferred to_self_;
};

}  // namespace muster::overlay
