#include "runtime/head/hosts.hpp"

#include <algorithm>
#include <set>

#include "framework/hosts/host_identity.hpp"
#include "runtime/parameters/all.hpp"

namespace muster::head {

using protocol::head_id;
using Shape = overlay::Launcher::Shape;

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
    settled_ = true;
    return;
  }
  starting_ = without_topology_ = alive_;
  if (listed_.contains(head_id)) pool_.set_cores(IdSet::of(head_id), own_cores);
}

/// The head is daemon 0 wherever its host stands in the list; the others are numbered in order.
void Hosts::list(std::vector<Host> hosts) {
  const std::string& own_name = registry_.services().host_name;
  nodes_.reserve(hosts.size() + 1);
  nodes_.push_back({Host{own_name}});
  for (Host& host : hosts) {
    const bool is_head =
        !listed_.contains(head_id) && host.user.empty() && host.port == 0 && is_this_host(host.name, own_name);
    const auto id = is_head ? head_id : static_cast<DaemonId>(nodes_.size());
    listed_.insert(id);
    pool_.add(id, host);
    (is_head ? nodes_.front() : nodes_.emplace_back()).host = std::move(host);
  }
}

HostList Hosts::names_of(const IdSet& daemons) const {
  HostList names;
  for (const DaemonId id : daemons) names.push_back(nodes_[id].host.name);
  return names;
}

// ---- Starting

void Hosts::start() {
  if (settled_) return;
  const IdSet remote = IdSet::between(1, first_joiner_);
  if (!remote.empty()) {
    overlay_.heritage().charter.head = overlay_.switchboard().listen(head_id);
    progress_timer_ = registry_.services().loop.after(quiet_start, [this] { report_progress(); });
    launch(remote, Shape::tree);
  }
  introduce(alive_);
}

void Hosts::launch(const IdSet& daemons, Shape shape) {
  for (const auto range : daemons.ranges()) {
    std::vector<Host> hosts;
    for (DaemonId id = range.first; id < range.end; ++id) hosts.push_back(nodes_[id].host);
    overlay_.launcher().start(range.first, hosts, shape, setup_.prompting);
  }
}

void Hosts::introduce(const IdSet& daemons) {
  pending_.add([&](const Callback& drop) {
    auto on_complete = [this, daemons, drop] {
      drop();
      settle(daemons);
    };
    return inquiries_.ask(daemons, protocol::Introduce{}, {on_complete, std::bind_front(&Hosts::introduced, this)});
  });
}

void Hosts::introduced(const IdSet& daemons, BytesView answer) {
  auto introduction = decode<protocol::Introduction>(answer);
  starting_.erase(daemons);
  for (const DaemonId id : daemons) {
    nodes_[id].cores = introduction.cores;
    if (id < first_joiner_) continue;
    listed_.insert(id);
    pool_.add(id, nodes_[id].host);
    ++joined_;
  }
  pool_.set_cores(daemons & listed_ & without_topology_, introduction.cores);
  components_[std::move(introduction.grpcomm_components)].insert(daemons & listed_);
}

void Hosts::settle(const IdSet& introduced) {
  settled_ = (starting_ & IdSet::between(0, first_joiner_)).empty();
  if (!settled_) return;
  progress_timer_.reset();
  if (std::exchange(progress_shown_, false)) handlers.on_progress({first_joiner_ - 1, {}});
  send_roster(introduced);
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
  auto on_answer = [this](const IdSet& daemons, BytesView answer) {
    const auto topology = decode<Result<Bytes>>(answer);
    if (!topology.ok()) {
      topology_failure_ = topology.error().at(concat("host ", nodes_[daemons[0]].host.name));
      return;
    }
    pool_.set_topology(daemons, topology.value());
    without_topology_.erase(daemons);
  };
  topologies_ = inquiries_.ask(without_topology_ & listed_, protocol::TellTopology{}, {on_complete, on_answer});
}

// ---- Going

void Hosts::detached(const protocol::Detached& news) {
  IdSet branch = news.reach & alive_;
  if (news.step && news.parent != head_id && !launch_failure_) {
    // Workers often cannot log in to each other, where the head can.
    registry_.log("plm").at(verbosity::choice, "trying ", names_of(branch).to_string(),
                            " from the head: ", news.why.cause());
    launch(branch, Shape::flat);
    return catch_up(branch);
  }
  if (branch.contains(news.id)) lose(IdSet::of(news.id), {news.step, news.why});
  branch.erase(news.id);
  if (branch.empty()) return;
  if (!news.step) return set_adrift(branch, news.id);
  if (!setup_.try_every_host) return lose(branch, {news.step, Error("the host that was to start it has failed")});
  launch(branch, Shape::tree);
  catch_up(branch);
}

void Hosts::lose(const IdSet& daemons, const Loss& loss) {
  if (daemons.empty()) return;
  for (const DaemonId id : daemons) nodes_[id].loss = loss;
  pool_.remove(daemons);
  alive_.erase(daemons);
  starting_.erase(daemons);
  adrift_.erase(daemons);

  const auto place = concat(daemons.size() == 1 ? "host " : "hosts ", names_of(daemons).to_string());
  const Error why = Error(concat(loss.step ? "" : "lost: ", loss.why.cause()), loss.why.remedy()).at(place);
  if (!settled_ && !launch_failure_ && !setup_.try_every_host && daemons[0] < first_joiner_) launch_failure_ = why;
  handlers.on_lost(daemons, why);
  inquiries_.lose(daemons);
  inquiries_.tell(alive_, protocol::TreeChanged{{}, daemons});
  handlers.on_changed();
}

void Hosts::set_adrift(const IdSet& daemons, DaemonId lost_parent) {
  adrift_.insert(daemons);
  const Error why(concat("its daemon did not reattach after host ", nodes_[lost_parent].host.name, " was lost"),
                  "check that it is up, and can reach the head's host");
  pending_.add([&](const Callback& drop) {
    auto give_up = [this, daemons, why, drop] {
      lose(daemons & adrift_, {std::nullopt, why});
      drop();
    };
    return registry_.services().loop.after(registry_.parameters().duration(parameter::host_timeout), give_up);
  });
}

// ---- Coming

void Hosts::newcomer(const protocol::Greeting& greeting, std::unique_ptr<link::Link> link) {
  if (const auto* orphan = std::get_if<protocol::Rejoin>(&greeting)) {
    rejoin(*orphan, std::move(link));
  } else if (setup_.admits_joiners) {
    admit(std::get<protocol::Join>(greeting).host, std::move(link));
  }
}

/// A daemon that was given up for lost stays lost: its link closes, and it ends itself.
void Hosts::rejoin(const protocol::Rejoin& orphan, std::unique_ptr<link::Link> link) {
  if (orphan.id == head_id || !alive_.contains(orphan.id)) return;
  IdSet branch = orphan.reach & alive_;
  branch.insert(orphan.id);
  registry_.log("runtime").at(verbosity::choice, "host ", nodes_[orphan.id].host.name, " has reattached");
  adrift_.erase(branch);
  overlay_.tree().expect_child(orphan.id, branch);
  overlay_.tree().attach_child(orphan.id, std::move(link), {});
  catch_up(branch);
}

/// The branch has a new way to the head, and what was sent along the old one may be lost.
void Hosts::catch_up(const IdSet& branch) {
  inquiries_.tell(alive_, protocol::TreeChanged{branch, {}});
  if (settled_) send_roster(branch);
  inquiries_.repeat(branch);
  handlers.on_reattached(branch);
}

void Hosts::admit(Host host, std::unique_ptr<link::Link> link) {
  const auto id = static_cast<DaemonId>(nodes_.size());
  // MPI takes ranks on hosts of one name for neighbours.
  for (const DaemonId other : alive_) {
    if ((other != head_id || listed_.contains(head_id)) && nodes_[other].host.name == host.name) {
      host.name += concat('-', id);
    }
  }
  registry_.log("runtime").at(verbosity::choice, "host ", host.name, " has joined");
  const auto now = overlay_.uptime();
  overlay_.tree().expect_child(id, IdSet::of(id));
  overlay_.tree().attach_child(
      id, std::move(link),
      {id, host.name, overlay_.heritage().charter, {}, now, now, registry_.settings().travelling()});
  nodes_.push_back({std::move(host)});
  for (IdSet* set : {&alive_, &starting_, &without_topology_}) set->insert(id);
  introduce(IdSet::of(id));
}

}  // namespace muster::head
