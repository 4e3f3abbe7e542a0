// A daemon's channels to its children, and which daemons each leads to. uplink.hpp has the child's side of
// reattachment, and a table of the times.
//
// 1. Each daemon within reach is on one route. A route exists from the first message for it, long before its child has
//    attached, and its channel keeps the messages until then.
// 2. A parent closes a route when the child is dead, is silent or says farewell, and sends the head a Detached. The
//    unicasts that were kept for the route go up the tree too. Of the multicasts the head has its own copies.
// 3. Only the head declares a host lost. A parent's report of a daemon that has meanwhile reattached to the head counts
//    for nothing.
// 4. The head parks all that a detached branch has not acknowledged. Each daemon of that branch either reattaches to
//    the head and is sent its share, or is declared lost within a further host timeout.
#pragma once

#include <list>
#include <map>

#include "framework/mca/registry.hpp"
#include "runtime/overlay/channel.hpp"
#include "runtime/overlay/dvm_config.hpp"

namespace muster::overlay {

class Routes {
 public:
  struct Handlers {
    std::function<void(DaemonId child, Channel::Arrival&)> on_message;
    /// Part of the branch is out of reach. It is called before any receipt of that part's packets is dropped.
    std::function<void(const protocol::Detached&, Receipt)> on_detached;
    /// Not on the head: the route of this unicast has closed, so it must go up the tree.
    std::function<void(Packet)> on_unroutable;
    /// On the head, once in each host timeout: these daemons have not reattached since `parent` was lost.
    std::function<void(const IdSet& daemons, DaemonId parent)> on_overdue;
    Callback on_child_gone;
    Callback on_adopted;
    /// Ends the launch agent of a child that is given up, and returns what that agent has said.
    std::function<std::string(DaemonId child)> end_agent;
  };

  Routes(mca::Registry& registry, const DvmConfig& config, Handlers handlers)
      : registry_(registry), config_(config), handlers_(std::move(handlers)) {}

  /// Call it once the identity is known.
  void begin(DaemonId own_id);
  /// On the head: has large payloads from the children that attach from now on arrive in spools.
  void use_spools() { spools_.emplace(); }

  /// The daemons below this one.
  const IdSet& reach() const { return reach_; }
  /// Those of them that have no parent at the moment.
  IdSet adrift() const;
  bool is_child(DaemonId id);
  bool share_a_route(DaemonId one, DaemonId other);

  /// Only for a daemon within reach().
  void send(DaemonId to, Packet packet) { route_to(to)->channel.send(std::move(packet)); }
  /// Sends a copy along each route that leads to some of the targets.
  void spread(const IdSet& targets, const Packet& packet);

  /// Gives a child its link, or a new one.
  void attach(DaemonId child, const protocol::Greeting& greeting, std::unique_ptr<link::Link> link,
              const protocol::Frame* first = nullptr);
  /// On the head: makes a daemon within reach its own child, with those of `branch` that are on the same route as that
  /// daemon.
  void adopt(DaemonId id, const IdSet& branch);
  /// On the head: a worker has joined under this id.
  void admit(DaemonId id);
  /// A child has passed up the news that part of its branch is out of reach.
  void detach(DaemonId child, protocol::Detached news, Receipt receipt);
  /// Closes the routes to these daemons, all the way down.
  void prune(const IdSet& daemons);
  /// `drift` is this daemon's Uplink::drift(), which the heartbeats pass down.
  void tick(unsigned drift);

  /// Tells the children to end, also those that are yet to come.
  void shut_down();
  bool has_attached_children() const;
  /// After shut_down(): the daemons that are not known to have ended.
  IdSet lingering() const;

 private:
  struct Route {
    Route(Routes& owner, DaemonId id, IdSet daemons, bool parked);

    /// For a parked route: the daemon whose loss has detached the branch.
    DaemonId child;
    IdSet reach;
    bool is_parked;
    unsigned ticks_parked = 0;
    std::uint32_t last_dial = 0;
    link::Contact contact;
    Handle death_watch;
    Channel channel;
    /// The link runs through the launch agent, so the child cannot reattach, nor can its keeper dial the head.
    bool is_tunnelled = false;
  };

  Route* route_to(DaemonId target);
  Route& add_child(DaemonId child, const IdSet& reach);
  static std::vector<Packet> take_off(Route& route, const IdSet& daemons);
  void pass_unicasts_up(std::vector<Packet> packets) const;
  void detach_from(Route& route, const protocol::Detached& news, Receipt receipt);
  void prune_below(Route& route, const IdSet& daemons);
  void drop(DaemonId child, std::optional<Error> why);
  void take_frame(DaemonId child, const protocol::Frame& frame);
  void closed(DaemonId child, const Error& why);
  bool is_head() const { return own_id_ == protocol::head_id; }

  mca::Registry& registry_;
  const DvmConfig& config_;
  Handlers handlers_;
  DaemonId own_id_ = protocol::head_id;
  /// On the head: the lowest id that has not been given out.
  DaemonId id_end_ = 0;
  std::optional<Spools> spools_;
  IdSet reach_;
  /// The part of the reach that has no route yet.
  IdSet unrouted_;
  std::map<DaemonId, Route> children_;
  std::list<Route> parked_;
  bool shutting_down_ = false;
  IdSet lingering_;
};

}  // namespace muster::overlay
