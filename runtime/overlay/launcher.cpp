#include "runtime/overlay/launcher.hpp"

#include <algorithm>

#include "framework/mca/guard.hpp"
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

// ---- Starting

/// A failure to select a plm is ignored here, and reported by start().
bool Launcher::can_launch_trees() {
  bool can = false;
  const auto failure = mca::guard({}, [&] { can = registry_.select<Plm>().component->launches_trees(); });
  return can && !failure;
}

StepPlm* Launcher::step_plm() {
  StepPlm* plm = nullptr;
  (void)mca::guard({}, [&] { plm = registry_.select<Plm>().component->extension<StepPlm>(); });
  return plm;
}

/// A step is work for the scheduler, so a run that is over within the delay makes none. A signal during the delay is
/// missed, as it would be if the run had begun a moment later.
void Launcher::listen_for_signals(const Host& own) {
  if (StepPlm* plm = step_plm())
    listener_due_ = registry_.services().loop.after(std::chrono::milliseconds(100),
                                                    [this, plm, own] { start_listener(*plm, own); });
}

void Launcher::start_listener(StepPlm& plm, const Host& own) {
  auto warn = [this](const Error& why) {
    registry_.log(Plm::framework).warn("the scheduler's signals will not reach the ranks: ", why.cause());
  };
  auto on_ended = [this, warn](std::size_t /*host*/, LaunchStep step, const Error& why) {
    if (listener_due_ && step == LaunchStep::login) warn(why);
    count_ended_agent();
  };
  const auto failure = mca::guard({Plm::framework, registry_.select<Plm>().name}, [&] {
    listener_ = plm.listen({.hosts = {own}, .on_ended = on_ended},
                           [this](std::size_t /*host*/, auto... signal) { handlers_.on_signal(own_id_, signal...); });
  });
  if (failure) warn(*failure);
  if (listener_) ++running_agents_;
}

void Launcher::start_below(DaemonId parent, std::span<const Host> hosts, const Environment& prompting) {
  if (hosts.empty()) return;
  const DaemonId first = parent + 1;
  // Only the head can send a daemon on to its parent.
  if (own_id_ == protocol::head_id && !can_launch_trees()) return start_each(first, hosts, prompting);
  const Shape shape = config_.shape();
  std::vector<Login> logins;
  for (const DaemonId child : shape.children_of(parent)) {
    const auto block = hosts.subspan(child - first, shape.branch_of(child).size());
    logins.push_back({child, block.front(), branch_of(block.subspan(1))});
  }
  start(std::move(logins), prompting);
}

void Launcher::start_each(DaemonId first, std::span<const Host> hosts, const Environment& prompting) {
  std::vector<Login> logins;
  logins.reserve(hosts.size());
  for (const Host& host : hosts) logins.push_back({static_cast<DaemonId>(first + logins.size()), host});
  start(std::move(logins), prompting);
}

void Launcher::start(std::vector<Login> logins, const Environment& prompting) {
  Launch& launch = *launches_.emplace_back(std::make_unique<Launch>(Launch{std::move(logins)}));
  Loop& loop = registry_.services().loop;
  launch.began = loop.now();
  launch.awaited = launch.logins.size();
  for (const Login& login : launch.logins) started_.insert(login.id);
  const auto failure = mca::guard({}, [&] {
    const auto plm = registry_.select<Plm>();
    launch.plm = plm.name;
    launch.deadline =
        loop.after(registry_.parameters().duration(parameter::launch_timeout), [this, &launch] { time_out(launch); });
    const bool by_file = mca::guarded({Plm::framework, plm.name}, [&] {
      const auto* streamless = plm.component->extension<StreamlessPlm>();
      return streamless != nullptr && streamless->briefs_by_file();
    });
    if (by_file) return brief_by_file(launch, *plm.component, describe(launch, prompting));
    start_agents(launch, *plm.component, describe(launch, prompting));
  });
  if (failure) give_up_all(launch, *failure);
}

void Launcher::brief_by_file(Launch& launch, Plm& plm, DaemonLaunch request) {
  if (switchboard_.contact().empty()) {
    throw usage_error("no transport listens, and the launch agent has no streams to carry a link",
                      "let the parameter transport include one that uses the network");
  }
  const Bytes briefing = std::exchange(request.briefing, {});
  auto on_written = [this, &launch, &plm, request = std::move(request)](std::optional<Error> failure) mutable {
    request.command.push_back(launch.file->path());
    if (!failure) failure = mca::guard({}, [&] { start_agents(launch, plm, std::move(request)); });
    if (failure) give_up_all(launch, *failure);
  };
  launch.file = std::make_unique<BriefingFile>(
      registry_, briefing, BriefingFile::Handlers{std::move(on_written), [this] { count_ended_agent(); }});
  ++running_agents_;
}

void Launcher::start_agents(Launch& launch, Plm& plm, DaemonLaunch request) {
  launch.agents = mca::guarded({Plm::framework, launch.plm}, [&] {
    auto* stepped = plm.extension<StepPlm>();
    auto on_signal = [this, &launch](std::size_t host, auto... signal) {
      handlers_.on_signal(launch.logins.at(host).id, signal...);
    };
    return stepped != nullptr ? stepped->launch_step(std::move(request), on_signal) : plm.launch(std::move(request));
  });
  if (!launch.agents) throw Error(concat("the plm component ", launch.plm, " gave no agents"));
  running_agents_ += launch.logins.size();
  // Some hosts may have been lost while the file was written.
  for (std::size_t index = 0; index < launch.logins.size(); ++index) {
    if (launch.logins[index].state == State::given_up) end_agent(launch, index);
  }
}

DaemonLaunch Launcher::describe(Launch& launch, const Environment& prompting) {
  DaemonLaunch request{.command = {config_.identity.program, "daemon"}, .prompting = prompting};
  for (const Login& login : launch.logins) request.hosts.push_back(login.host);
  request.briefing = protocol::write_briefing(
      {config_.key, own_id_, switchboard_.listen(own_id_), static_cast<std::uint32_t>(launches_.size() - 1),
       registry_.settings().for_daemons(), launches_steps() ? registry_.services().environment : Environment()});
  request.on_streams = [this, &launch](std::size_t host, Descriptor from_daemon, Descriptor to_daemon) {
    if (!launch.file) answer_on_streams(launch.logins.at(host), std::move(from_daemon), std::move(to_daemon));
  };
  request.on_ended = [this, &launch](std::size_t host, LaunchStep step, const Error& why) {
    agent_ended(launch, launch.logins.at(host), step, why);
  };
  return request;
}

void Launcher::answer_on_streams(Login& login, Descriptor from_daemon, Descriptor to_daemon) {
  if (login.state != State::awaited) return;
  login.answering = switchboard_.answer_on(link::tunnel_on(from_daemon.get(), to_daemon.get()));
  login.from_daemon = std::move(from_daemon);
  login.to_daemon = std::move(to_daemon);
}

// ---- Reports

void Launcher::agent_ended(Launch& launch, Login& login, LaunchStep step, const Error& why) {
  login.is_detached = step == LaunchStep::detached;
  if (!login.is_detached) {
    give_up(launch, login, step, why);
    handlers_.on_agent_ended(login.id, step, why);
  }
  count_ended_agent();
}

void Launcher::count_ended_agent() {
  if (--running_agents_ == 0) handlers_.on_idle();
}

/// An index past the last login if the report names no host of this launch.
std::size_t Launcher::index_of(Launch& launch, const protocol::LaunchReport& report) {
  const auto* name = std::get_if<std::string>(&report.host);
  if (name == nullptr) return std::get<std::uint32_t>(report.host);
  if (launch.index_by_name.empty()) {
    for (std::size_t index = 0; index < launch.logins.size(); ++index)
      launch.index_by_name.emplace(launch.logins[index].host.name, index);
  }
  const auto found = launch.index_by_name.find(*name);
  return found != launch.index_by_name.end() ? found->second : launch.logins.size();
}

std::optional<protocol::Welcome> Launcher::accept(const protocol::LaunchReport& report) {
  if (report.launch >= launches_.size()) return std::nullopt;
  Launch& launch = *launches_[report.launch];
  const std::size_t index = index_of(launch, report);
  if (index >= launch.logins.size() || !launch.agents) return std::nullopt;

  Login& login = launch.logins[index];
  if (login.state == State::awaited) {
    const auto failure = mca::guard({Plm::framework, launch.plm}, [&] { launch.agents->reported(index); });
    if (failure) give_up(launch, login, LaunchStep::login, *failure);
  }
  if (login.state == State::given_up) return std::nullopt;
  end_wait(launch, login, State::reported);
  return protocol::Welcome{.id = login.id, .branch = login.branch, .login_began = launch.began - config_.epoch};
}

void Launcher::end_wait(Launch& launch, Login& login, State state) {
  if (login.state == State::awaited && --launch.awaited == 0 && launch.file) launch.file->remove();
  login.state = state;
  login.answering.reset();
  login.from_daemon = {};
  login.to_daemon = {};
}

// ---- Giving up

/// Returns what the agent has said.
std::string Launcher::end_agent(Launch& launch, std::size_t index) {
  std::string said;
  if (!launch.agents) return said;
  const auto failure = mca::guard({Plm::framework, launch.plm}, [&] { said = launch.agents->abandon(index); });
  return failure ? failure->what() : said;
}

void Launcher::give_up(Launch& launch, Login& login, LaunchStep step, const Error& why) const {
  if (login.state != State::awaited) return;
  end_wait(launch, login, State::given_up);
  handlers_.on_failed(login.id, IdSet::between(login.id + 1, login.id + 1 + login.branch.names.size()), step, why);
}

void Launcher::give_up_all(Launch& launch, const Error& why) const {
  for (Login& login : launch.logins) give_up(launch, login, LaunchStep::login, why);
}

void Launcher::time_out(Launch& launch) {
  const auto limit = wording::seconds(registry_.parameters().duration(parameter::launch_timeout));
  if (launch.file && !launch.agents) {
    return give_up_all(launch,
                       Error(concat("the briefing ", launch.file->path(), " was not written within ", limit),
                             concat("check that path's file server, or set ", parameter::briefing_folder.name)));
  }
  for (std::size_t index = 0; index < launch.logins.size(); ++index) {
    Login& login = launch.logins[index];
    if (login.state != State::awaited) continue;
    const auto said = end_agent(launch, index);
    const auto check = login.is_detached && launch.file ? concat("Muster is installed there, and that the host shares ",
                                                                 parameter::briefing_folder.name)
                                                        : "a login there returns by itself";
    give_up(launch, login, LaunchStep::login,
            Error(concat(login.is_detached ? "its agent has returned, but " : "", "its daemon did not report within ",
                         limit, said.empty() ? "" : ": ", said),
                  concat("check that ", check, "; plm_base_timeout sets this limit")));
  }
}

std::string Launcher::abandon(const IdSet& daemons) {
  std::string said;
  for (const DaemonId id : daemons& started_) {
    for (const auto& launch : launches_) {
      const auto login = std::ranges::lower_bound(launch->logins, id, {}, &Login::id);
      if (login == launch->logins.end() || login->id != id || login->state == State::given_up) continue;
      end_wait(*launch, *login, State::given_up);
      said = end_agent(*launch, static_cast<std::size_t>(login - launch->logins.begin()));
    }
  }
  return said;
}

void Launcher::abandon_unreported() {
  listener_due_.reset();
  if (listener_) (void)mca::guard({}, [this] { listener_->abandon(0); });
  for (const auto& launch : launches_) {
    for (std::size_t index = 0; index < launch->logins.size(); ++index) {
      if (launch->logins[index].state != State::awaited) continue;
      end_wait(*launch, launch->logins[index], State::given_up);
      end_agent(*launch, index);
    }
  }
}

}  // namespace muster::overlay
