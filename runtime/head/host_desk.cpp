#include "runtime/head/host_desk.hpp"

#include <ranges>

#include "framework/mca/guard.hpp"
#include "runtime/head/losses.hpp"
#include "runtime/head/surveys.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::head {

namespace {

void warn(const std::weak_ptr<Client>& caller, const std::string& words) {
  send_to(caller, client::Notice::warning(words));
}

}  // namespace

// ---- Waiting

void HostDesk::when(std::function<bool()> holds, Callback action) {
  if (holds()) return action();
  waiting_.emplace_back(std::move(holds), std::move(action));
}

/// If the startup fails or the action throws, the caller is answered with that error.
void HostDesk::after_startup(const Caller& caller, client::Ticket ticket, Callback action) {
  when([this] { return hosts_.startup_is_over() || hosts_.startup_failure(); },
       [this, caller, ticket, action = std::move(action)] {
         const auto failure = hosts_.startup_failure() ? hosts_.startup_failure() : mca::guard({}, action);
         if (failure) send_to(caller, client::Finished{ticket, failure});
       });
}

void HostDesk::recheck() {
  if (recheck_timer_ || (waiting_.empty() && hosts_.draining().empty())) return;
  recheck_timer_ = dvm_.loop().after({}, [this] {
    recheck_timer_.reset();
    release_idle();
    for (auto& [holds, action] : std::exchange(waiting_, {})) when(std::move(holds), std::move(action));
  });
}

// ---- Questions

void HostDesk::serve(const ClientPtr& client, const client::AwaitHosts& request) {
  const Caller caller = client;
  auto have_joined = [this, caller, count = request.joined] {
    IdSet joined = hosts_.lost();
    joined.insert(hosts_.listed());
    return caller.expired() || (joined & hosts_.joiners()).size() >= count;
  };
  after_startup(caller, request.ticket, [=, this] {
    if (request.min_hosts > 0) check_count(caller, request.min_hosts);
    when(have_joined, [=] { send_to(caller, client::Finished{request.ticket}); });
  });
}

void HostDesk::check_count(const Caller& caller, std::uint32_t min_hosts) const {
  if (const auto count = hosts_.pool().nodes().size(); count < min_hosts) {
    throw Error(concat("the DVM has ", wording::counted(count, "host"), ", and --min-hosts asks for ", min_hosts),
                "`muster hosts` lists them, and `muster grow` adds some");
  }
  for (const Error& loss : causes_of_losses(hosts_, hosts_.missing()))
    warn(caller, concat("going on without ", loss.what()));
}

void HostDesk::serve(const ClientPtr& client, const client::ListHosts& request) {
  pending_.add([&](const Callback& drop) {
    return survey_hosts(dvm_, request.ask, [caller = Caller(client), drop](client::HostTable table) {
      send_to(caller, std::move(table));
      drop();
    });
  });
}

void HostDesk::serve(const ClientPtr& client, const client::Check& request) {
  when([this] { return hosts_.startup_is_over(); },
       [this, caller = Caller(client), request] {
         pending_.add([&](const Callback& drop) {
           return survey_preflight(dvm_, request.directory, [caller, drop](client::CheckReport report) {
             send_to(caller, std::move(report));
             drop();
           });
         });
       });
}

/// Among hosts of the same name, the finder gives the one that came last.
HostFinder HostDesk::finder_among(const IdSet& daemons) const {
  HostFinder finder(ThisHost(dvm_.registry.services()));
  const std::vector<DaemonId> ids(daemons.begin(), daemons.end());
  for (const DaemonId id : std::views::reverse(ids)) finder.add(hosts_.records()[id].host, id);
  return finder;
}

void HostDesk::answer_with_losses(const Caller& caller, client::Ticket ticket, const IdSet& daemons) const {
  const auto causes = causes_of_losses(hosts_, daemons);
  if (causes.empty()) return send_to(caller, client::Finished{ticket});
  for (const Error& cause : std::span(causes).first(causes.size() - 1))
    send_to(caller, client::Notice{concat("muster: ", cause.what())});
  send_to(caller, client::Finished{ticket, causes.back()});
}

// ---- Growing

void HostDesk::serve(const ClientPtr& client, const client::Grow& request) {
  after_startup(client, request.ticket, [this, caller = Caller(client), request] { grow(caller, request); });
}

void HostDesk::grow(const Caller& caller, const client::Grow& request) {
  IdSet members = hosts_.present();
  members.insert(hosts_.coming());
  const HostFinder among_members = finder_among(members);
  // The head's host has an origin only if somebody has named it.
  const DaemonId first = hosts_.records().front().host.origin.empty() ? 1 : protocol::head_id;
  const HostFinder among_all = finder_among(IdSet::between(first, static_cast<DaemonId>(hosts_.records().size())));
  IdSet named;
  IdSet recounted;
  std::vector<Host> fresh;
  for (const Host& host : request.hosts) {
    const auto earlier = among_all.find(host);
    if (const auto id = among_members.find(host)) {
      named.insert(*id);
      if (host.slots_are_limit && host.slots != hosts_.records()[*id].host.slots) recounted.insert(*id);
    } else {
      const bool is_bare = !host.slots_are_limit && host.max_slots == 0 && host.user.empty();
      fresh.push_back(earlier && is_bare ? hosts_.records()[*earlier].host : host);
    }
  }
  if (!recounted.empty())
    warn(caller, concat("the slots of ", hosts_.place_of(recounted), " stay as they are; to change them, drain first"));
  cancel_drains(caller, named);
  named.insert(hosts_.add(std::move(fresh)));
  hosts_.handlers.on_changed();
  when([this, named] { return (named & hosts_.coming()).empty(); },
       [this, caller, ticket = request.ticket, named] { conclude_growth(caller, ticket, named); });
}

/// For hosts that a grow names and the DVM has already: calls off their drain, and that of any host which carries their
/// only link.
void HostDesk::cancel_drains(const Caller& caller, IdSet members) {
  const IdSet draining = hosts_.draining();
  IdSet unchanged = members;
  unchanged.erase(draining);
  if (!unchanged.empty()) warn(caller, concat("the DVM has ", hosts_.place_of(unchanged), " already"));
  for (const DaemonId id : draining) {
    if (!(hosts_.dependants_of(id) & members).empty()) members.insert(id);
  }
  hosts_.resume(members & draining);
}

/// A host that has come back under a new id takes its lost entry off the list.
void HostDesk::conclude_growth(const Caller& caller, client::Ticket ticket, const IdSet& daemons) {
  const HostFinder finder = finder_among(daemons & hosts_.listed());
  IdSet replaced;
  for (const DaemonId id : hosts_.missing()) {
    if (finder.find(hosts_.records()[id].host).value_or(id) != id) replaced.insert(id);
  }
  hosts_.release(replaced);
  answer_with_losses(caller, ticket, daemons);
}

// ---- Draining

void HostDesk::serve(const ClientPtr& client, const client::Drain& request) {
  after_startup(client, request.ticket, [this, caller = Caller(client), request] { drain(caller, request); });
}

void HostDesk::drain(const Caller& caller, const client::Drain& request) {
  const HostFinder finder = finder_among(hosts_.listed());
  IdSet named;
  for (const Host& host : request.hosts) {
    const auto id = finder.find(host);
    if (!id) throw usage_error(concat("the DVM has no host ", host.name), "`muster hosts` lists them");
    if (host.slots_are_limit && host.slots < hosts_.pool().slots(*id))
      throw usage_error(concat("a drain takes all ", hosts_.pool().slots(*id), " slots of ", host.name),
                        "leave the count out");
    named.insert(*id);
  }
  IdSet going = hosts_.draining();
  going.insert(named);
  going.insert(hosts_.leaving());
  for (const DaemonId id : named) {
    IdSet stranded = hosts_.dependants_of(id);
    stranded.erase(going);
    if (stranded.empty()) continue;
    throw usage_error(concat("it carries the only link to ", hosts_.place_of(stranded)), "drain those too")
        .at(hosts_.place_of(IdSet::of(id)));
  }
  hosts_.release(named & hosts_.lost());
  const IdSet daemons = named & hosts_.alive();
  hosts_.drain(daemons);
  hosts_.handlers.on_changed();
  IdSet branches;
  for (const DaemonId id : daemons)
    branches.insert(id != protocol::head_id ? dvm_.overlay.shape().branch_of(id) : IdSet());
  // The answer waits until the hosts below these have reattached, since the user's next command may be a stop.
  auto have_left = [this, daemons, branches] {
    return (daemons & hosts_.leaving()).empty() && (branches & hosts_.reattaching()).empty() &&
           (daemons & hosts_.draining()).empty();
  };
  when(have_left, [this, caller, ticket = request.ticket, daemons] { conclude_drain(caller, ticket, daemons); });
}

void HostDesk::release_idle() {
  IdSet idle;
  for (const auto& [id, node] : hosts_.pool().draining()) {
    if (node.jobs == 0 && hosts_.dependants_of(id).empty()) idle.insert(id);
  }
  if (!idle.empty()) hosts_.release(idle);
}

void HostDesk::conclude_drain(const Caller& caller, client::Ticket ticket, const IdSet& daemons) {
  hosts_.release(daemons & hosts_.lost());
  const IdSet kept = daemons & hosts_.present();
  if (kept.empty()) return answer_with_losses(caller, ticket, daemons);
  send_to(caller, client::Finished{ticket, Error("`muster grow` has called the drain off").at(hosts_.place_of(kept))});
}

}  // namespace muster::head
