#include "runtime/overlay/rendezvous.hpp"

#include "runtime/overlay/answer_merger.hpp"

namespace muster::overlay {

Rendezvous::Unattached::Unattached(Loop& loop)
    : channel(loop, {[](Channel::Arrival& /*arrival*/) {}, [](protocol::Frame& /*frame*/) {}, [](const Error&) {}}) {}

protocol::Frame Rendezvous::complete_welcome(protocol::Welcome welcome) const {
  welcome.identity = config_.identity;
  welcome.now = loop_.now() - config_.epoch;
  return welcome;
}

void Rendezvous::arrive(protocol::Welcome welcome, const protocol::Greeting& greeting,
                        std::unique_ptr<link::Link> link) {
  const DaemonId id = welcome.id;
  const bool is_tunnelled = link::is_tunnel(link->transport());
  if (routes_.is_child(id)) {
    const protocol::Frame first = complete_welcome(std::move(welcome));
    routes_.attach(id, greeting, std::move(link), &first);
    unattached_.erase(id);
    return set_parent_contact(id, is_tunnelled ? link::Contact() : greeting.contact);
  }
  Unattached& daemon = unattached_.try_emplace(id, loop_).first->second;
  if (greeting.dial_number <= daemon.greeting.dial_number) return;
  // A daemon that was already sent to its parent is sent there again.
  welcome.parent = std::move(daemon.welcome.parent);
  daemon.welcome = std::move(welcome);
  daemon.greeting = greeting;
  daemon.is_tunnelled = is_tunnelled;
  daemon.channel.attach(std::move(link));
  send_to_parent(id);
}

void Rendezvous::send_to_parent(DaemonId id) {
  const auto found = unattached_.find(id);
  if (found == unattached_.end()) return;
  Unattached& daemon = found->second;
  const Shape shape = config_.shape();
  const DaemonId parent = shape.parent_of(id);
  if (daemon.welcome.parent.empty() && !daemon.is_tunnelled && routes_.share_a_route(id, parent)) {
    const auto known = parent_contacts_.find(parent);
    if (known == parent_contacts_.end()) return waiting_[parent].insert(id);
    daemon.welcome.parent = known->second;
  }
  if (!daemon.welcome.parent.empty()) {
    daemon.channel.send(complete_welcome(daemon.welcome));
    return set_parent_contact(id, daemon.greeting.contact);
  }
  if (!routes_.is_child(id)) routes_.adopt(id, shape.branch_of(id));
  if (auto link = daemon.channel.detach()) arrive(daemon.welcome, protocol::Greeting(daemon.greeting), std::move(link));
}

void Rendezvous::set_parent_contact(DaemonId parent, const link::Contact& contact) {
  if (config_.shape().branch_of(parent).size() == 1) return;
  parent_contacts_[parent] = contact;
  send_children_to(parent);
}

void Rendezvous::send_children_to(DaemonId parent) {
  const auto waiting = waiting_.extract(parent);
  if (waiting.empty()) return;
  for (const DaemonId id : waiting.mapped()) send_to_parent(id);
}

void Rendezvous::hosts_up(const IdSet& daemons) {
  for (const DaemonId id : daemons) unattached_.erase(id);
}

void Rendezvous::hosts_lost(const IdSet& daemons) {
  for (const DaemonId id : daemons) {
    unattached_.erase(id);
    parent_contacts_.erase(id);
  }
  for (const DaemonId id : daemons) send_children_to(id);
}

void Rendezvous::close(const Error& why) {
  for (auto& [id, daemon] : unattached_) {
    if (daemon.welcome.parent.empty()) daemon.channel.send(protocol::Farewell{why});
  }
  waiting_.clear();
}

void Rendezvous::tick() {
  std::vector<DaemonId> overdue;
  for (auto& [id, daemon] : unattached_) {
    daemon.channel.tick();
    if (daemon.channel.silence() < 2 * ticks_per_timeout) continue;
    // Each daemon on its path may delay its first answer, to merge it with others.
    const Duration beyond =
        config_.identity.host_timeout * (daemon.channel.silence() - 2 * ticks_per_timeout) / ticks_per_timeout;
    if (beyond >= AnswerMerger::patience * std::ssize(config_.shape().path_to(id))) overdue.push_back(id);
  }
  for (const DaemonId id : overdue) {
    unattached_.erase(id);
    on_overdue_(id);
  }
}

}  // namespace muster::overlay
