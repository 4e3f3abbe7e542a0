#include "runtime/overlay/routes.hpp"

#include <algorithm>

#include "framework/mca/call_watch.hpp"
#include "runtime/link/death_watch.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::overlay {

namespace {

Packet packet_of(const protocol::Message& message) { return {Buffer(protocol::write(message))}; }

/// Empty for a message that concerns only its own channel.
IdSet goals_of(const Packet& packet) {
  auto message = protocol::read_message(packet.header.view());
  if (auto* multicast = std::get_if<protocol::Multicast>(&message)) return std::move(multicast->targets);
  const auto* unicast = std::get_if<protocol::Unicast>(&message);
  return unicast != nullptr ? IdSet::of(unicast->to) : IdSet();
}

Error death_of_child(const Error& evidence) {
  return Error(concat("its daemon has died or was cut off (", evidence.cause(), ')'),
               "check whether the host went down, or ran out of memory and killed the daemon");
}

}  // namespace

Routes::Route::Route(Routes& owner, DaemonId id, IdSet daemons, bool parked)
    : child(id),
      reach(std::move(daemons)),
      is_parked(parked),
      channel(owner.registry_.services().loop,
              {[&owner, id](Channel::Arrival& arrival) { owner.handlers_.on_message(id, arrival); },
               [&owner, id](const protocol::Frame& frame) { owner.take_frame(id, frame); },
               [&owner, id](const Error& why) { owner.closed(id, why); }}) {}

void Routes::begin(DaemonId own_id) {
  own_id_ = own_id;
  id_end_ = config_.identity.first_joiner;
  reach_ = config_.shape().branch_of(own_id);
  reach_.erase(own_id);
  unrouted_ = reach_;
}

// ---- Finding the way

Routes::Route* Routes::route_to(DaemonId target) {
  if (!reach_.contains(target)) return nullptr;
  if (unrouted_.contains(target)) {
    const Shape shape = config_.shape();
    const DaemonId child = shape.path_to(target).at(shape.path_to(own_id_).size());
    const IdSet branch = shape.branch_of(child);
    unrouted_.erase(branch);
    return &add_child(child, branch);
  }
  // A branch begins at its child's own id, so the nearest child below the target is nearly always the one.
  for (auto next = std::make_reverse_iterator(children_.upper_bound(target)); next != children_.rend(); ++next) {
    if (next->second.reach.contains(target)) return &next->second;
  }
  return &*std::ranges::find_if(parked_, [target](const Route& route) { return route.reach.contains(target); });
}

Routes::Route& Routes::add_child(DaemonId child, const IdSet& reach) {
  Route& route = children_.try_emplace(child, *this, child, reach, false).first->second;
  if (shutting_down_) route.channel.send(packet_of(protocol::Shutdown{}));
  return route;
}

bool Routes::is_child(DaemonId id) {
  const Route* route = route_to(id);
  return route != nullptr && !route->is_parked && route->child == id;
}

bool Routes::share_a_route(DaemonId one, DaemonId other) {
  const Route* route = route_to(one);
  return route != nullptr && route->reach.contains(other);
}

IdSet Routes::adrift() const {
  IdSet daemons;
  for (const Route& route : parked_) daemons.insert(route.reach);
  return daemons;
}

void Routes::spread(const IdSet& targets, const Packet& packet) {
  for (IdSet left = targets & reach_; !left.empty();) {
    Route& route = *route_to(left[0]);
    route.channel.send(packet);
    left.erase(route.reach);
  }
}

// ---- Children that come

void Routes::attach(DaemonId child, const protocol::Greeting& greeting, std::unique_ptr<link::Link> link,
                    const protocol::Frame* first) {
  Route& route = children_.at(child);
  if (greeting.dial_number <= route.last_dial) return;
  route.last_dial = greeting.dial_number;
  route.contact = greeting.contact;
  route.death_watch.reset();
  route.is_tunnelled = link::is_tunnel(link->transport());
  if (spools_) link->use_spools(*spools_);
  const bool must_confirm = first == nullptr && !route.channel.was_attached();
  route.channel.attach(std::move(link), first);
  if (must_confirm) route.channel.send_heartbeat();
}

/// A worker that joins is on its parent's route already. If its parent is lost or is the head, it gets its own.
void Routes::admit(DaemonId id) {
  id_end_ = id + 1;
  if (reach_.contains(id)) return;
  const IdSet branch = config_.shape().branch_of(id);
  add_child(id, branch);
  reach_.insert(branch);
}

void Routes::adopt(DaemonId id, const IdSet& branch) {
  Route& former = *route_to(id);
  const IdSet moved = branch & former.reach;
  Route& route = add_child(id, moved);
  lingering_.erase(moved);
  for (Packet& packet : take_off(former, moved)) route.channel.send(std::move(packet));
  prune_below(former, moved);
  handlers_.on_adopted();

  // An earlier Prune for these may have been lost with the former parent.
  IdSet elsewhere = branch;
  elsewhere.erase(moved);
  if (!elsewhere.empty()) route.channel.send(packet_of(protocol::Prune{std::move(elsewhere)}));
}

// ---- Routes that close

/// Takes these daemons off the route, and returns the packets that they may not have got.
std::vector<Packet> Routes::take_off(Route& route, const IdSet& daemons) {
  route.reach.erase(daemons);
  std::vector<Packet> theirs;
  route.channel.withdraw([&](const Packet& packet) {
    const IdSet goals = goals_of(packet);
    if ((goals & daemons).empty()) return false;
    theirs.push_back(packet);
    return (goals & route.reach).empty();
  });
  return theirs;
}

void Routes::pass_unicasts_up(std::vector<Packet> packets) const {
  for (Packet& packet : packets) {
    if (std::holds_alternative<protocol::Unicast>(protocol::read_message(packet.header.view())))
      handlers_.on_unroutable(std::move(packet));
  }
}

void Routes::detach_from(Route& route, const protocol::Detached& news, Receipt receipt) {
  auto packets = take_off(route, news.reach);
  reach_.erase(news.reach);
  if (const IdSet existing = news.reach & IdSet::between(0, id_end_); is_head() && !existing.empty()) {
    reach_.insert(existing);
    Route& parked = parked_.emplace_back(*this, news.child, existing, true);
    for (Packet& packet : std::exchange(packets, {})) parked.channel.send(std::move(packet));
  }
  handlers_.on_detached(news, std::move(receipt));
  if (!is_head()) pass_unicasts_up(std::move(packets));
}

void Routes::detach(DaemonId child, protocol::Detached news, Receipt receipt) {
  Route& route = children_.at(child);
  news.reach = news.reach & route.reach;
  // A daemon that has turned to the head is not lost: it has only left its parent.
  if (is_head() && children_.contains(news.child)) news.why.reset();
  detach_from(route, news, std::move(receipt));
}

void Routes::prune(const IdSet& daemons) {
  for (IdSet left = daemons & reach_; !left.empty();) {
    Route& route = *route_to(left[0]);
    const IdSet gone = left & route.reach;
    left.erase(gone);
    reach_.erase(gone);
    auto packets = take_off(route, gone);
    if (!is_head()) pass_unicasts_up(std::move(packets));
    prune_below(route, gone);
  }
}

/// After take_off(): closes the route if it leads nowhere, or has the daemons along it drop these daemons too.
void Routes::prune_below(Route& route, const IdSet& daemons) {
  if (route.is_parked) {
    parked_.remove_if([](const Route& parked) { return parked.reach.empty(); });
  } else if (daemons.contains(route.child)) {
    drop(route.child, std::nullopt);
  } else {
    route.channel.send(packet_of(protocol::Prune{daemons}));
  }
}

void Routes::drop(DaemonId child, std::optional<Error> why) {
  const auto dropped = children_.extract(child);
  Route& route = dropped.mapped();
  if (why && route.is_tunnelled) why = mca::plugin_error_in(handlers_.end_agent(child)).value_or(*why);
  if (why || !route.reach.empty()) detach_from(route, {child, route.reach, std::move(why)}, nullptr);
  handlers_.on_child_gone();
}

// ---- Children that go

void Routes::take_frame(DaemonId child, const protocol::Frame& frame) {
  const auto* farewell = std::get_if<protocol::Farewell>(&frame);
  if (farewell == nullptr) return;
  lingering_.insert(farewell->lingering);
  drop(child, farewell->blames_plugin ? farewell->why : death_of_child(farewell->why));
}

void Routes::closed(DaemonId child, const Error& why) {
  Route& route = children_.at(child);
  if (shutting_down_) {
    // A leaf leaves no orphan, so no Detached is sent for it, which would cost the head a message for each host.
    if (route.reach.size() == 1) reach_.erase(std::exchange(route.reach, {}));
    return drop(child, std::nullopt);
  }
  route.death_watch = std::make_unique<link::DeathWatch>(registry_, route.contact, why,
                                                         [this, child, why] { drop(child, death_of_child(why)); });
}

void Routes::tick(unsigned drift) {
  std::vector<DaemonId> silent;
  for (auto& [id, route] : children_) {
    route.channel.tick(drift);
    if (route.channel.has_timed_out()) silent.push_back(id);
  }
  for (Route& route : parked_) {
    if (++route.ticks_parked % (ticks_per_timeout + 1) == 0) handlers_.on_overdue(route.reach, route.child);
  }
  for (const DaemonId child : silent) {
    if (shutting_down_) lingering_.insert(children_.at(child).reach);
    drop(child, Error(concat("no sign of life for ", wording::seconds(config_.identity.host_timeout)),
                      "check that the host and its network are up; runtime_host_timeout sets this limit"));
  }
}

// ---- The end

void Routes::shut_down() {
  shutting_down_ = true;
  lingering_ = adrift();
  for (auto& [id, route] : children_) route.channel.send(packet_of(protocol::Shutdown{}));
}

bool Routes::has_attached_children() const {
  return std::ranges::any_of(children_, [](const auto& child) { return child.second.channel.was_attached(); });
}

IdSet Routes::lingering() const {
  IdSet daemons = lingering_;
  for (const auto& [id, route] : children_) {
    if (route.channel.was_attached()) daemons.insert(route.reach);
  }
  return daemons;
}

}  // namespace muster::overlay
