#include "runtime/overlay/rendezvous.hpp"

#include "runtime/overlay/gathers.hpp"

namespace muster::overlay {

Rendezvous::Guest::Guest(Loop& loop)
    : channel(loop, {[](Channel::Arrival& /*arrival*/) {}, [](protocol::Frame& /*frame*/) {}, [](const Error&) {}}) {}

protocol::Frame Rendezvous::completed(protocol::Welcome welcome) const {
  welcome.identity = config_.identity;
  welcome.now = loop_.now() - config_.epoch;
  return welcome;
}

void Rendezvous::arrive(protocol::Welcome welcome, const protocol::Greeting& greeting,
                        std::unique_ptr<link::Link> link) {
  const DaemonId id = welcome.id;
  const bool is_tunnelled = link::is_tunnel(link->transport());
  if (routes_.is_child(id)) {
    const protocol::Frame first = completed(std::move(welcome));
    routes_.attach(id, greeting, std::move(link), &first);
    guests_.erase(id);
    return introduce(id, is_tunnelled ? link::Contact() : greeting.contact);
  }
  Guest& guest = guests_.try_emplace(id, loop_).first->second;
  if (greeting.dial <= guest.greeting.dial) return;
  // A guest that was sent to its parent is sent there again.
  welcome.parent = std::move(guest.welcome.parent);
  guest.welcome = std::move(welcome);
  guest.greeting = greeting;
  guest.is_tunnelled = is_tunnelled;
  guest.channel.attach(std::move(link));
  place(id);
}

void Rendezvous::place(DaemonId id) {
  const auto found = guests_.find(id);
  if (found == guests_.end()) return;
  Guest& guest = found->second;
  const Shape shape = config_.shape();
  const DaemonId parent = shape.parent_of(id);
  if (guest.welcome.parent.empty() && !guest.is_tunnelled && routes_.share_a_route(id, parent)) {
    const auto known = parents_.find(parent);
    if (known == parents_.end()) return waiting_[parent].insert(id);
    guest.welcome.parent = known->second;
  }
  if (!guest.welcome.parent.empty()) {
    guest.channel.send(completed(guest.welcome));
    return introduce(id, guest.greeting.contact);
  }
  if (!routes_.is_child(id)) routes_.adopt(id, shape.branch_of(id));
  if (auto link = guest.channel.detach()) arrive(guest.welcome, protocol::Greeting(guest.greeting), std::move(link));
}

void Rendezvous::introduce(DaemonId parent, const link::Contact& contact) {
  if (config_.shape().branch_of(parent).size() == 1) return;
  parents_[parent] = contact;
  place_children_of(parent);
}

void Rendezvous::place_children_of(DaemonId parent) {
  const auto waiting = waiting_.extract(parent);
  if (waiting.empty()) return;
  for (const DaemonId id : waiting.mapped()) place(id);
}

void Rendezvous::hosts_up(const IdSet& daemons) {
  for (const DaemonId id : daemons) guests_.erase(id);
}

void Rendezvous::hosts_lost(const IdSet& daemons) {
  for (const DaemonId id : daemons) {
    guests_.erase(id);
    parents_.erase(id);
  }
  for (const DaemonId id : daemons) place_children_of(id);
}

void Rendezvous::close(const Error& why) {
  for (auto& [id, guest] : guests_) {
    if (guest.welcome.parent.empty()) guest.channel.send(protocol::Farewell{why});
  }
  waiting_.clear();
}

void Rendezvous::tick() {
  std::vector<DaemonId> overdue;
  for (auto& [id, guest] : guests_) {
    guest.channel.tick();
    if (guest.channel.silence() < 2 * ticks_per_timeout) continue;
    // Each daemon above it may hold its first answer up.
    const Duration beyond =
        config_.identity.host_timeout * (guest.channel.silence() - 2 * ticks_per_timeout) / ticks_per_timeout;
    if (beyond >= Gathers::patience * std::ssize(config_.shape().path_to(id))) overdue.push_back(id);
  }
  for (const DaemonId id : overdue) {
    guests_.erase(id);
    on_overdue_(id);
  }
}

}  // namespace muster::overlay
