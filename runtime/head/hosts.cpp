#include "runtime/head/hosts.hpp"

#include <algorithm>
#include <set>

#include "framework/hosts/host_identity.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::head {

using protocol::head_id;

namespace {
constexpr Duration quiet_start = std::chrono::seconds(2);
constexpr Duration progress_period = std::chrono::milliseconds(500);
}  // namespace

Hosts::Hosts(mca::Registry& registry, overlay::Overlay& overlay, Inquiries& inquiries, Setup& setup,
             std::uint32_t own_cores)
    : registry_(registry), overlay_(overlay), inquiries_(inquiries), setup_(setup) {
  list(std::exchange(setup.hosts, {}));
  first_joiner_ = static_cast<DaemonId>(nodes_.size());
  alive_ = IdSet::between(0, first_joiner_);
  if (!setup.assumed_topology.empty()) {
    pool_.set_topology(listed_, setup.assumed_topology);
    pool_.set_devices(listed_, setup.assumed_devices.second);
    pool_.set_devices(listed_ & IdSet::of(head_id), setup.assumed_devices.first);
    startup_is_over_ = true;
    return;
  }
  starting_ = without_topology_ = without_devices_ = alive_;
  if (listed_.contains(head_id)) pool_.set_cores(IdSet::of(head_id), own_cores);
}

/// The head is daemon 0 wherever its host stands in the list; the others are numbered in order. In a scheduler's step
/// that host has a daemon of its own, as the others have.
void Hosts::list(std::vector<Host> hosts) {
  registry_.services().host_aliases = setup_.host_aliases;
  registry_.services().host_spellings = setup_.host_spellings;
  const ThisHost own(registry_.services());
  const bool all_in_step = !setup_.scheduler_job.empty() && hosts.size() > 1 && overlay_.launcher().launches_steps();
  nodes_.reserve(hosts.size() + 1);
  nodes_.push_back({Host{registry_.services().host_name}});
  for (Host& host : hosts) {
    const bool is_own = host.user.empty() && host.port == 0 && own.is(host.name);
    const bool is_head = is_own && !all_in_step && !listed_.contains(head_id);
    const auto id = is_head ? head_id : static_cast<DaemonId>(nodes_.size());
    listed_.insert(id);
    pool_.add(id, host, is_own);
    (is_head ? nodes_.front() : nodes_.emplace_back()).host = std::move(host);
  }
}

HostList Hosts::names_of(const IdSet& daemons) const {
  HostList names;
  for (const DaemonId id : daemons) names.push_back(nodes_[id].host.name);
  return names;
}

std::string Hosts::place_of(const IdSet& daemons) const {
  return concat(daemons.size() == 1 ? "host " : "hosts ", names_of(daemons).to_string());
}

std::vector<Host> Hosts::hosts_of(const IdSet& daemons) const {
  std::vector<Host> hosts;
  for (const DaemonId id : daemons) hosts.push_back(nodes_[id].host);
  return hosts;
}

// ---- Starting

void Hosts::start() {
  if (startup_is_over_) return;
  if (setup_.min_hosts > listed_.size()) {
    throw usage_error(
        concat("--min-hosts asks for ", wording::counted(setup_.min_hosts, "host"), ", of ", listed_.size()),
        "lower it, or name more hosts");
  }
  const IdSet remote = IdSet::between(1, first_joiner_);
  if (!remote.empty()) {
    overlay_.listen();
    progress_timer_ = registry_.services().loop.after(quiet_start, [this] { report_progress(); });
    overlay_.launcher().start_below(head_id, hosts_of(remote), setup_.prompting);
  } else if (!setup_.scheduler_job.empty() && listed_.contains(head_id)) {
    overlay_.launcher().listen_for_signals(nodes_.front().host);
  }
  ask_resources(alive_);
}

void Hosts::ask_resources(const IdSet& daemons) {
  pending_.add([&](const Callback& drop) {
    auto on_complete = [this, daemons, drop] {
      drop();
      conclude_asking(daemons);
    };
    auto on_failure = [this](const IdSet& who, const Error& why) { lose(who, {LaunchStep::daemon, why}); };
    return inquiries_.ask(daemons, protocol::TellResources{setup_.standing || setup_.has_queue},
                          {on_complete, std::bind_front(&Hosts::take_resources, this), on_failure});
  });
}

void Hosts::take_resources(const IdSet& daemons, BytesView answer) {
  auto resources = decode<protocol::HostResources>(answer);
  starting_.erase(daemons);
  overlay_.hosts_up(daemons);
  for (const DaemonId id : daemons) {
    nodes_[id].cores = resources.cores;
    if (!coming_.contains(id)) continue;
    listed_.insert(id);
    pool_.add(id, nodes_[id].host, id == head_id);
    lately_released_ = {};
  }
  coming_.erase(daemons);
  if (resources.is_tunnelled) tunnelled_.insert(daemons);
  pool_.set_cores(daemons & listed_ & without_topology_, resources.cores);
  if (resources.memory > 0) pool_.set_memory(daemons & listed_, resources.memory);
  components_[std::move(resources.grpcomm_components)].insert(daemons & listed_);
}

void Hosts::conclude_asking(const IdSet& asked) {
  std::erase_if(starting_joiners_, [&](const auto& joiner) { return asked.contains(joiner.second); });
  startup_is_over_ = (starting_ & IdSet::between(0, first_joiner_)).empty();
  if (!startup_is_over_) return;
  progress_timer_.reset();
  if (std::exchange(progress_shown_, false)) handlers.on_progress({first_joiner_ - 1, {}});
  send_roster(asked);
  handlers.on_changed();
}

/// The other daemons hear of it only if it has changed, so that a joiner does not cost a message to every host.
void Hosts::send_roster(const IdSet& newcomers) {
  std::set<std::string> all;
  for (const auto& kind : components_) all.insert(kind.first.begin(), kind.first.end());
  protocol::Roster roster;
  for (const auto& [names, daemons] : components_) {
    const IdSet present = daemons & alive_;
    for (const auto& name : all) {
      const bool lacking = !present.empty() && std::ranges::count(names, name) == 0;
      if (lacking) roster.missing.push_back({name, nodes_[present[0]].host.name});
    }
  }
  const Bytes encoded = encode(roster);
  inquiries_.tell(std::exchange(roster_, encoded) == encoded ? newcomers & alive_ : alive_, roster);
}

void Hosts::report_progress() {
  progress_timer_ = registry_.services().loop.after(progress_period, [this] { report_progress(); });
  progress_shown_ = true;
  handlers.on_progress({first_joiner_ - 1, names_of(starting_)});
}

void Hosts::learn_topologies() {
  if (topology_failure_) throw Error(*std::exchange(topology_failure_, std::nullopt));
  if (topologies_) return;
  auto on_complete = [this] {
    topologies_.reset();
    handlers.on_changed();
  };
  auto on_answer = [this](const IdSet& daemons, BytesView topology) {
    pool_.set_topology(daemons, topology);
    without_topology_.erase(daemons);
  };
  auto on_failure = [this](const IdSet& daemons, const Error& why) {
    topology_failure_ = why.at(place_of(IdSet::of(daemons[0])));
  };
  topologies_ =
      inquiries_.ask(without_topology_ & listed_, protocol::TellTopology{}, {on_complete, on_answer, on_failure});
}

/// A host that cannot tell has none, so that it fails no job on the others.
void Hosts::learn_devices() {
  if (devices_) return;
  auto on_complete = [this] {
    devices_.reset();
    handlers.on_changed();
  };
  auto on_answer = [this](const IdSet& daemons, BytesView devices) {
    pool_.set_devices(daemons, devices);
    without_devices_.erase(daemons);
  };
  auto on_failure = [on_answer](const IdSet& daemons, const Error& why) {
    on_answer(daemons, encode(Devices{.origin = why.cause()}));
  };
  devices_ = inquiries_.ask(without_devices_ & listed_, question_about_devices(), {on_complete, on_answer, on_failure});
}

// ---- Going

void Hosts::launch_failed(DaemonId launcher, const protocol::LaunchFailed& news) {
  if (!starting_.contains(news.id)) return;
  if (launcher != head_id && !startup_failure_) {
    // Workers often cannot log in to each other, where the head can.
    IdSet all = news.branch;
    all.insert(news.id);
    registry_.log("plm").at(verbosity::choice, "trying ", names_of(all).to_string(),
                            " from the head: ", news.why.cause());
    return overlay_.launcher().start_each(news.id, hosts_of(all), setup_.prompting);
  }
  lose(IdSet::of(news.id), {news.step, news.why});
  if (tries_every_host()) return overlay_.launcher().start_below(news.id, hosts_of(news.branch), setup_.prompting);
  lose(news.branch, {news.step, Error("the host that was to start it has failed")});
}

/// A plugin that blocks is a better reason than the silence that follows.
void Hosts::daemon_lost(DaemonId daemon, const Error& why) {
  const auto& stalls = overlay_.keepers().stalls();
  const auto stall = stalls.find(daemon);
  lose(IdSet::of(daemon), {std::nullopt, stall != stalls.end() ? stall->second.why : why});
}

void Hosts::overdue(const IdSet& daemons, DaemonId lost_parent) {
  IdSet late = daemons & reattaching();
  // Those that the head is starting have deadlines of their own.
  late.erase(starting_ & overlay_.launcher().started());
  lose(late, {std::nullopt,
              Error(concat("its daemon did not reattach after host ", nodes_[lost_parent].host.name, " was lost"),
                    "check that it is up, and can reach the head's host")});
}

void Hosts::lose(const IdSet& candidates, const Loss& loss) {
  const IdSet daemons = candidates & alive_;
  if (daemons.empty()) return;
  IdSet missed = daemons;
  missed.erase(leaving_);
  for (const DaemonId id : missed) nodes_[id].loss = loss;
  pool_.remove(daemons);
  for (IdSet* set : {&alive_, &starting_, &coming_, &leaving_, &tunnelled_}) set->erase(daemons);
  lost_.insert(daemons & listed_);
  if (!(daemons & listed_).empty()) lately_released_ = {};
  overlay_.prune(daemons);
  if (unannounced_.empty()) {
    announcing_ = registry_.services().loop.after(
        {}, [this] { inquiries_.tell(alive_, protocol::HostsLost{std::exchange(unannounced_, {})}); });
  }
  unannounced_.insert(daemons);

  if (!missed.empty()) {
    const Error why =
        Error(concat(loss.step ? "" : "lost: ", loss.why.cause()), loss.why.remedy()).at(place_of(missed));
    if (!startup_is_over_ && !startup_failure_ && missed[0] < first_joiner_) check_startup(why);
    handlers.on_lost(missed, why);
  }
  inquiries_.lose(daemons);
  handlers.on_changed();
}

void Hosts::check_startup(const Error& loss) {
  if (!tries_every_host()) {
    startup_failure_ = loss;
  } else if (const auto left = present().size(); left < setup_.min_hosts) {
    const auto cause = concat(loss.cause(), "; without ", names_of(lost_).to_string(), " that leaves ",
                              wording::counted(left, "host"), ", and --min-hosts asks for ", setup_.min_hosts);
    startup_failure_ = Error(cause, loss.remedy()).at(loss.place());
  }
}

IdSet Hosts::draining() const {
  IdSet daemons;
  for (const auto& [id, node] : pool_.draining()) daemons.insert(id);
  return daemons;
}

IdSet Hosts::lately_drained() const {
  IdSet daemons = draining();
  daemons.insert(lately_released_);
  return daemons;
}

IdSet Hosts::dependants_of(DaemonId id) const {
  IdSet dependants;
  if (tunnelled_.empty()) return dependants;
  for (std::vector<DaemonId> parents{id}; !parents.empty();) {
    const auto children = overlay_.shape().children_of(parents.back());
    parents.pop_back();
    for (const DaemonId child : children) {
      // The head adopts those that it has started itself.
      if (!tunnelled_.contains(child) || overlay_.launcher().started().contains(child)) continue;
      dependants.insert(child);
      parents.push_back(child);
    }
  }
  return dependants;
}

void Hosts::release(const IdSet& daemons) {
  lately_released_.insert(daemons & alive_);
  listed_.erase(daemons);
  pool_.remove(daemons);
  IdSet workers = daemons & alive_;
  workers.erase(head_id);
  leaving_.insert(workers);
  if (!workers.empty()) inquiries_.tell(workers, protocol::LeaveDvm{});
}

// ---- Coming

std::optional<DaemonId> Hosts::admit(const protocol::Join& join) {
  if (!setup_.admits_joiners) return std::nullopt;
  const auto [known, is_new] = starting_joiners_.try_emplace(join.token, static_cast<DaemonId>(nodes_.size()));
  const DaemonId id = known->second;
  if (!is_new) return alive_.contains(id) ? std::optional(id) : std::nullopt;

  Host host = join.host;
  // MPI takes ranks on hosts of one name for neighbours.
  for (const DaemonId other : alive_) {
    if ((other != head_id || listed_.contains(head_id)) && nodes_[other].host.name == host.name) {
      host.name += concat('-', id);
    }
  }
  registry_.log("runtime").at(verbosity::choice, "host ", host.name, " has joined");
  joiners_.insert(id);
  return add_worker(std::move(host));
}

IdSet Hosts::add(std::vector<Host> hosts) {
  const ThisHost own(registry_.services());
  IdSet ids;
  for (Host& host : hosts) {
    if (host.user.empty() && host.port == 0 && own.is(host.name)) {
      nodes_.front().host = std::move(host);
      for (IdSet* set : {&ids, &coming_, &without_topology_, &without_devices_}) set->insert(head_id);
      ask_resources(IdSet::of(head_id));
    } else {
      overlay_.listen();
      ids.insert(add_worker(std::move(host)));
    }
  }
  IdSet workers = ids;
  workers.erase(head_id);
  if (!workers.empty()) overlay_.launcher().start_each(workers[0], hosts_of(workers), {});
  return ids;
}

/// A host that comes back has a new id, so nothing that was meant for its earlier daemon can reach this one.
DaemonId Hosts::add_worker(Host host) {
  const auto id = static_cast<DaemonId>(nodes_.size());
  nodes_.push_back({std::move(host)});
  for (IdSet* set : {&alive_, &starting_, &coming_, &without_topology_, &without_devices_}) set->insert(id);
  overlay_.tree().routes().admit(id);
  if (!lost_.empty()) inquiries_.tell(IdSet::of(id), protocol::HostsLost{lost_});
  ask_resources(IdSet::of(id));
  return id;
}

}  // namespace muster::head
