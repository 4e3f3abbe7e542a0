#include "runtime/head/hosts.hpp"

#include "framework/hosts/host_identity.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::head {

using protocol::head_id;

namespace {

/// A startup that is over within this time shows no progress.
constexpr Duration quiet_start = std::chrono::seconds(2);
constexpr Duration progress_period = std::chrono::milliseconds(500);

/// A host that is named with a user or a port is logged in to, even if its name is the head's.
bool is_heads_own(const Host& host, const ThisHost& own) {
  return host.user.empty() && host.port == 0 && own.is(host.name);
}

IdSet without_head(IdSet daemons) {
  daemons.erase(head_id);
  return daemons;
}

}  // namespace

Hosts::Hosts(mca::Registry& registry, overlay::Overlay& overlay, Inquiries& inquiries, Setup& setup,
             std::uint32_t own_cores)
    : registry_(registry), overlay_(overlay), inquiries_(inquiries), setup_(setup) {
  states_.add(list(std::exchange(setup.hosts, {})), State::launching);
  if (!listed().contains(head_id)) states_.add(IdSet::of(head_id), State::head_starting);
  first_joiner_ = static_cast<DaemonId>(records_.size());
  if (!setup.assumed_topology.empty()) {
    states_.apply(Event::answered, alive());
    pool_.set_topology(listed(), setup.assumed_topology);
    pool_.set_devices(listed(), setup.assumed_devices.second);
    pool_.set_devices(listed() & IdSet::of(head_id), setup.assumed_devices.first);
    startup_is_over_ = true;
    return;
  }
  inventory_.expect(alive());
  if (listed().contains(head_id)) pool_.set_cores(IdSet::of(head_id), own_cores);
}

/// Returns the hosts' ids. The head is daemon 0 wherever its host stands in the list; the others are numbered in order.
/// Where daemons run as a scheduler's step, the head's host gets a daemon in that step too.
IdSet Hosts::list(std::vector<Host> hosts) {
  registry_.services().host_aliases = setup_.host_aliases;
  registry_.services().host_spellings = setup_.host_spellings;
  const ThisHost own(registry_.services());
  const bool all_in_step = !setup_.scheduler_job.empty() && hosts.size() > 1 && overlay_.launcher().launches_steps();
  records_.reserve(hosts.size() + 1);
  records_.push_back({Host{registry_.services().host_name}});
  IdSet ids;
  for (Host& host : hosts) {
    const bool is_own = is_heads_own(host, own);
    const bool is_head = is_own && !all_in_step && !ids.contains(head_id);
    const auto id = is_head ? head_id : static_cast<DaemonId>(records_.size());
    ids.insert(id);
    pool_.add(id, host, is_own);
    (is_head ? records_.front() : records_.emplace_back()).host = std::move(host);
  }
  return ids;
}

HostList Hosts::names_of(const IdSet& daemons) const {
  HostList names;
  for (const DaemonId id : daemons) names.push_back(records_[id].host.name);
  return names;
}

std::string Hosts::place_of(const IdSet& daemons) const {
  return concat(daemons.size() == 1 ? "host " : "hosts ", names_of(daemons).to_string());
}

std::vector<Host> Hosts::hosts_of(const IdSet& daemons) const {
  std::vector<Host> hosts;
  for (const DaemonId id : daemons) hosts.push_back(records_[id].host);
  return hosts;
}

// ---- Starting

void Hosts::start() {
  if (startup_is_over_) return;
  if (setup_.min_hosts > listed().size()) {
    throw usage_error(
        concat("--min-hosts asks for ", wording::counted(setup_.min_hosts, "host"), ", of ", listed().size()),
        "lower it, or name more hosts");
  }
  const IdSet remote = IdSet::between(1, first_joiner_);
  if (!remote.empty()) {
    overlay_.listen();
    progress_timer_ = registry_.services().loop.after(quiet_start, [this] { report_progress(); });
    overlay_.launcher().start_below(head_id, hosts_of(remote), setup_.prompting);
  } else if (!setup_.scheduler_job.empty() && listed().contains(head_id)) {
    overlay_.launcher().listen_for_signals(records_.front().host);
  }
  ask_resources(alive());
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
  const IdSet added = daemons & coming();
  states_.apply(Event::answered, daemons);
  overlay_.hosts_up(daemons);
  for (const DaemonId id : daemons) records_[id].cores = resources.cores;
  for (const DaemonId id : added) pool_.add(id, records_[id].host, id == head_id);
  if (!added.empty()) lately_released_ = {};
  if (resources.is_tunnelled) tunnelled_.insert(daemons);
  inventory_.add(daemons & listed(), std::move(resources));
}

/// Each of the daemons that were asked has answered, or is lost.
void Hosts::conclude_asking(const IdSet& asked) {
  std::erase_if(starting_joiners_, [&](const auto& joiner) { return asked.contains(joiner.second); });
  startup_is_over_ = (starting() & IdSet::between(0, first_joiner_)).empty();
  if (!startup_is_over_) return;
  progress_timer_.reset();
  if (std::exchange(progress_shown_, false)) handlers.on_progress({first_joiner_ - 1, {}});
  inventory_.send_roster(asked);
  handlers.on_changed();
}

void Hosts::report_progress() {
  progress_timer_ = registry_.services().loop.after(progress_period, [this] { report_progress(); });
  progress_shown_ = true;
  handlers.on_progress({first_joiner_ - 1, names_of(starting())});
}

// ---- Going

void Hosts::launch_failed(DaemonId launcher, const protocol::LaunchFailed& news) {
  if (!starting().contains(news.id)) return;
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

/// If the daemon's keeper has reported a plugin that blocks, that is a better reason than the silence that followed.
void Hosts::daemon_lost(DaemonId daemon, const Error& why) {
  const auto& stalls = overlay_.keepers().stalls();
  const auto stall = stalls.find(daemon);
  lose(IdSet::of(daemon), {std::nullopt, stall != stalls.end() ? stall->second.why : why});
}

void Hosts::overdue(const IdSet& daemons, DaemonId lost_parent) {
  IdSet late = daemons & reattaching();
  // Daemons that the head itself is starting have the launcher's deadline.
  late.erase(starting() & overlay_.launcher().started());
  lose(late, {std::nullopt,
              Error(concat("its daemon did not reattach after host ", records_[lost_parent].host.name, " was lost"),
                    "check that it is up, and can reach the head's host")});
}

void Hosts::lose(const IdSet& candidates, const Loss& loss) {
  const IdSet daemons = candidates & alive();
  if (daemons.empty()) return;
  IdSet missed = daemons;
  missed.erase(leaving());
  for (const DaemonId id : missed) records_[id].loss = loss;
  states_.apply(Event::lost, daemons);
  pool_.remove(daemons);
  tunnelled_.erase(daemons);
  if (!(daemons & listed()).empty()) lately_released_ = {};
  overlay_.prune(daemons);
  if (unannounced_.empty()) {
    announcing_ = registry_.services().loop.after(
        {}, [this] { inquiries_.tell(alive(), protocol::HostsLost{std::exchange(unannounced_, {})}); });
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
    const auto cause = concat(loss.cause(), "; without ", names_of(lost()).to_string(), " that leaves ",
                              wording::counted(left, "host"), ", and --min-hosts asks for ", setup_.min_hosts);
    startup_failure_ = Error(cause, loss.remedy()).at(loss.place());
  }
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
      // A daemon that the head has started itself has its tunnel to the head, which adopts it.
      if (!tunnelled_.contains(child) || overlay_.launcher().started().contains(child)) continue;
      dependants.insert(child);
      parents.push_back(child);
    }
  }
  return dependants;
}

void Hosts::drain(const IdSet& daemons) {
  states_.apply(Event::drained, daemons);
  pool_.drain(daemons);
}

void Hosts::resume(const IdSet& daemons) {
  states_.apply(Event::resumed, daemons);
  pool_.resume(daemons);
}

void Hosts::release(const IdSet& daemons) {
  const IdSet living = daemons & alive();
  const IdSet workers = without_head(living);
  states_.apply(Event::released, daemons & lost());
  states_.apply(Event::released, workers);
  states_.apply(Event::head_released, living & IdSet::of(head_id));
  lately_released_.insert(living);
  pool_.remove(daemons);
  if (!workers.empty()) inquiries_.tell(workers, protocol::LeaveDvm{});
}

// ---- Coming

std::optional<DaemonId> Hosts::admit(const protocol::Join& join) {
  if (!setup_.admits_joiners) return std::nullopt;
  const auto [known, is_new] = starting_joiners_.try_emplace(join.token, static_cast<DaemonId>(records_.size()));
  const DaemonId id = known->second;
  if (!is_new) return alive().contains(id) ? std::optional(id) : std::nullopt;

  Host host = join.host;
  // No two hosts may have one name, or MPI would take their ranks to share memory.
  for (const DaemonId other : alive()) {
    if ((other != head_id || listed().contains(head_id)) && records_[other].host.name == host.name) {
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
    if (is_heads_own(host, own)) {
      add_head(std::move(host));
      ids.insert(head_id);
    } else {
      overlay_.listen();
      ids.insert(add_worker(std::move(host)));
    }
  }
  const IdSet workers = without_head(ids);
  if (!workers.empty()) overlay_.launcher().start_each(workers[0], hosts_of(workers), {});
  return ids;
}

void Hosts::add_head(Host host) {
  records_.front().host = std::move(host);
  // One request may name the head's host in two ways.
  if (coming().contains(head_id)) return;
  states_.apply(Event::head_added, IdSet::of(head_id));
  inventory_.expect(IdSet::of(head_id));
  ask_resources(IdSet::of(head_id));
}

DaemonId Hosts::add_worker(Host host) {
  const auto id = static_cast<DaemonId>(records_.size());
  records_.push_back({std::move(host)});
  states_.add(IdSet::of(id), State::coming);
  inventory_.expect(IdSet::of(id));
  overlay_.tree().routes().admit(id);
  if (!lost().empty()) inquiries_.tell(IdSet::of(id), protocol::HostsLost{lost()});
  ask_resources(IdSet::of(id));
  return id;
}

}  // namespace muster::head
