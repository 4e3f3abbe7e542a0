#include "runtime/overlay/launcher.hpp"

#include <algorithm>

#include "runtime/parameters/all.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::overlay {

namespace {

protocol::Branch branch_of(std::span<const Host> hosts) {
  protocol::Branch branch;
  for (const Host& host : hosts) {
    if (!host.user.empty() || host.port != 0) branch.logins.push_back({branch.names.size(), host.user, host.port});
    branch.names.push_back(host.name);
  }
  return branch;
}

}  // namespace

std::vector<Host> hosts_of(const protocol::Branch& branch) {
  std::vector<Host> hosts(branch.names.size());
  for (std::uint32_t index = 0; index < hosts.size(); ++index) hosts[index].name = branch.names[index];
  for (const auto& login : branch.logins) {
    hosts.at(login.index).user = login.user;
    hosts.at(login.index).port = login.port;
  }
  return hosts;
}

void Launcher::start(DaemonId first, std::span<const Host> hosts, Shape shape, const Environment& prompting) {
  if (hosts.empty()) return;
  Launch& launch = *launches_.emplace_back(std::make_unique<Launch>());
  Loop& loop = registry_.services().loop;
  launch.began = loop.now();
  try {
    Plm& plm = *registry_.select<Plm>().component;
    const auto fan_out = static_cast<std::size_t>(registry_.parameters().integer(parameter::fan_out));
    divide(launch, first, hosts, shape == Shape::tree && plm.launches_trees() ? fan_out : hosts.size());
    launch.agents = plm.launch(describe(launch, prompting));
  } catch (const Error& error) {
    if (launch.children.empty()) divide(launch, first, hosts, hosts.size());
    for (Child& child : launch.children) give_up(child, LaunchStep::login, error);
    return;
  }
  running_agents_ += launch.children.size();
  launch.deadline =
      loop.after(registry_.parameters().duration(parameter::launch_timeout), [this, &launch] { time_out(launch); });
}

/// Cuts the hosts into even blocks. Each block's first host is a child, and the rest is that child's branch.
void Launcher::divide(Launch& launch, DaemonId first, std::span<const Host> hosts, std::size_t most_children) {
  const std::size_t blocks = std::min(hosts.size(), most_children);
  for (std::size_t block = 0; block < blocks; ++block) {
    const std::size_t begin = block * hosts.size() / blocks;
    const std::size_t end = (block + 1) * hosts.size() / blocks;
    const auto id = static_cast<DaemonId>(first + begin);
    launch.children.push_back({id, hosts[begin], branch_of(hosts.subspan(begin + 1, end - begin - 1))});
    tree_.expect_child(id, IdSet::between(id, static_cast<DaemonId>(first + end)));
  }
}

DaemonLaunch Launcher::describe(Launch& launch, const Environment& prompting) {
  DaemonLaunch request{.command = {heritage_.charter.program, "daemon"}, .prompting = prompting};
  for (const Child& child : launch.children) request.hosts.push_back(child.host);
  request.briefing =
      protocol::frame({heritage_.key, tree_.id(), switchboard_.listen(tree_.id()),
                       static_cast<std::uint32_t>(launches_.size() - 1), registry_.settings().travelling()});
  request.on_streams = [this, &launch](std::size_t host, Descriptor from_daemon, Descriptor to_daemon) {
    offer_streams(launch.children.at(host), std::move(from_daemon), std::move(to_daemon));
  };
  request.on_ended = [this, &launch](std::size_t host, LaunchStep step, const Error& why) {
    --running_agents_;
    give_up(launch.children.at(host), step, why);
    on_agent_ended();
  };
  return request;
}

void Launcher::offer_streams(Child& child, Descriptor from_daemon, Descriptor to_daemon) {
  if (child.state != State::awaited) return;
  child.answering = switchboard_.answer_on({"pipe", concat(from_daemon.get(), ',', to_daemon.get())});
  child.from_daemon = std::move(from_daemon);
  child.to_daemon = std::move(to_daemon);
}

void Launcher::accept(const protocol::Claim& claim, std::unique_ptr<link::Link> link) {
  if (claim.launch >= launches_.size()) return;
  Launch& launch = *launches_[claim.launch];
  std::size_t index = 0;
  if (const auto* name = std::get_if<std::string>(&claim.host)) {
    while (index < launch.children.size() && launch.children[index].host.name != *name) ++index;
  } else {
    index = std::get<std::uint32_t>(claim.host);
  }
  if (index >= launch.children.size() || launch.children[index].state != State::awaited) return;

  Child& child = launch.children[index];
  const auto now = registry_.services().loop.now();
  tree_.attach_child(child.id, std::move(link),
                     {child.id, child.host.name, heritage_.charter, std::move(child.branch), now - heritage_.epoch,
                      launch.began - heritage_.epoch});
  settle(child, State::reported);
  launch.agents->reported(index);
}

void Launcher::settle(Child& child, State state) {
  child.state = state;
  child.answering.reset();
  child.from_daemon = {};
  child.to_daemon = {};
}

void Launcher::give_up(Child& child, LaunchStep step, const Error& why) {
  if (child.state != State::awaited) return;
  settle(child, State::given_up);
  tree_.drop_child(child.id, step, why);
}

void Launcher::time_out(Launch& launch) {
  const auto limit = wording::seconds(registry_.parameters().duration(parameter::launch_timeout));
  for (std::size_t index = 0; index < launch.children.size(); ++index) {
    if (launch.children[index].state != State::awaited) continue;
    const auto said = launch.agents->abandon(index);
    give_up(launch.children[index], LaunchStep::login,
            Error(concat("its daemon did not report within ", limit, said.empty() ? "" : ": ", said),
                  "check that a login there returns by itself; plm_base_timeout sets this limit"));
  }
}

void Launcher::abandon(DaemonId child) {
  for (const auto& launch : launches_) {
    auto found = std::ranges::lower_bound(launch->children, child, {}, &Child::id);
    if (found == launch->children.end() || found->id != child || found->state != State::reported) continue;
    found->state = State::given_up;
    launch->agents->abandon(static_cast<std::size_t>(found - launch->children.begin()));
  }
}

void Launcher::abandon_unreported() {
  for (const auto& launch : launches_) {
    for (std::size_t index = 0; index < launch->children.size(); ++index) {
      if (launch->children[index].state != State::awaited) continue;
      launch->agents->abandon(index);
      give_up(launch->children[index], LaunchStep::login, Error("the launch was called off"));
    }
  }
}

}  // namespace muster::overlay
