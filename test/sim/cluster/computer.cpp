#include "test/sim/cluster/computer.hpp"

#include "framework/mca/guard.hpp"
#include "runtime/parameters/all.hpp"
#include "test/sim/cluster/cluster.hpp"

namespace muster::sim {

namespace {

class SimulatedHardware final : public Hardware {
 public:
  explicit SimulatedHardware(std::uint32_t cores) {
    for (std::uint32_t core = 0; core < cores; ++core) cores_.push_back(IdSet::of(core));
  }

  const std::vector<IdSet>& cores() override { return cores_; }
  Bytes topology() override { throw Error("a simulated host has no topology"); }
  Bytes whole_topology(const std::string& /*components*/) override { return topology(); }
  Devices devices(const Environment& /*lists*/) override { return {}; }
  IdSet cpus_of(const IdSet& pus) override { return pus; }

 private:
  std::vector<IdSet> cores_;
};

class SimulatedConfinement final : public daemon::Confinement {
 public:
  explicit SimulatedConfinement(Node& node) : node_(node) {}

  Handle end_strays(IdSet /*spared*/, Callback on_done) override { return node_.after({}, std::move(on_done)); }

 private:
  Node& node_;
};

class SimulatedSampler final : public stacks::Sampler {
 public:
  explicit SimulatedSampler(Computer& computer) : computer_(computer) {}

  Handle sample(const std::vector<pid_t>& ranks, const stacks::SampleOptions& /*question*/,
                std::function<void(std::vector<stacks::Sample>)> done) override {
    std::vector<stacks::Sample> samples;
    samples.reserve(ranks.size());
    for (const pid_t pid : ranks) samples.push_back({pid, stack_of(pid)});
    return computer_.node.after(computer_.cluster.blocking_time(),
                                std::bind_front(std::move(done), std::move(samples)));
  }

  Handle any_computes(const std::vector<pid_t>& ranks, stacks::Counters& /*last*/, Duration /*patience*/,
                      std::function<void(Result<bool>)> done) override {
    const bool any =
        std::ranges::any_of(ranks, [this](pid_t pid) { return stack_of(pid).activity == stacks::Activity::running; });
    return computer_.node.after(computer_.cluster.blocking_time(), std::bind_front(std::move(done), any));
  }

 private:
  stacks::Stack stack_of(pid_t pid) const {
    return computer_.cluster.stack_of(static_cast<Rank>(pid - Computer::pid_of_rank_0));
  }

  Computer& computer_;
};

class SimulatedMachine final : public daemon::Machine {
 public:
  SimulatedMachine(Computer& computer, std::uint32_t cores) : computer_(computer), hardware_(cores) {}

  Hardware& hardware() override { return hardware_; }
  pid_t pid() const override { return 1; }
  std::uint64_t descriptor_limit() const override { return 1U << 20; }
  const daemon::Scratch& scratch() const override { return scratch_; }
  Handle offload(const BlockingWork& work, std::function<void(Result<Bytes>)> done) override {
    Result<Bytes> result;
    if (auto failure = mca::guard({}, [&] { result = work.run(); })) result = std::move(*failure);
    return computer_.node.after(computer_.cluster.blocking_time(), [result, done = std::move(done)] { done(result); });
  }
  void check_directory(const std::string& /*path*/) const override {}

  ReservedPort reserve_port(std::uint32_t random) override { return {static_cast<std::uint16_t>(random | 1)}; }
  std::vector<std::string> outward_addresses() const override { return {}; }
  Handle answer_trials(std::uint16_t /*port*/) override { return nullptr; }
  IdSet answering_among(const std::vector<std::string>& /*candidates*/, std::uint16_t /*port*/) const override {
    return IdSet::of(0);
  }

  std::unique_ptr<daemon::RankStreams> open_streams(daemon::RankStreams::Options /*options*/,
                                                    daemon::RankStreams::Handlers handlers) override {
    return open_simulated_streams(computer_, std::move(handlers));
  }

  bool any_group_lives(const IdSet& /*process_groups*/) const override { return false; }
  std::unique_ptr<daemon::Confinement> confine(daemon::Confinement::Options /*options*/) override {
    return std::make_unique<SimulatedConfinement>(computer_.node);
  }
  stacks::Sampler& sampler() override { return sampler_; }

  std::uint64_t usable_memory() const override { return Computer::memory; }
  Handle expose_new_children() override { return nullptr; }
  void expose_child(pid_t /*child*/) override {}
  std::string place_of_core(const CrashedProcess& /*process*/) const override { return {}; }
  Usage usage_of_tree(pid_t /*process*/) const override { return {}; }
  std::string executable_of(pid_t /*process*/) const override { return {}; }

 private:
  Computer& computer_;
  SimulatedHardware hardware_;
  SimulatedSampler sampler_{computer_};
  daemon::Scratch scratch_;
};

class SimulatedAgents final : public Agents {
 public:
  SimulatedAgents(Computer& origin, DaemonLaunch launch)
      : origin_(origin), launch_(std::move(launch)), logins_(launch_.hosts.size()), ended_(launch_.hosts.size()) {
    for (std::size_t host = 0; host < logins_.size(); ++host) {
      logins_[host] = origin.node.after(origin.cluster.login_time(), [this, host] {
        when_reachable(host, origin_.node.now(), [this, host] { log_in(host); });
      });
    }
  }

  void reported(std::size_t /*host*/) override {}

  std::string abandon(std::size_t host) override {
    end(host, "abandoned");
    return {};
  }

 private:
  /// An agent's own connection suffers from outages too.
  void when_reachable(std::size_t host, Duration since, const Callback& action) {
    const Node& target = origin_.cluster.computer(launch_.hosts[host].name).node;
    const Duration wait = target.network().round_trip(origin_.node, target, since) - target.now();
    if (wait <= Duration::zero()) return action();
    logins_[host] = origin_.node.after(wait, [this, host, since, action] { when_reachable(host, since, action); });
  }

  void log_in(std::size_t host) {
    using enum Computer::Login;
    Computer& target = origin_.cluster.computer(launch_.hosts[host].name);
    if (target.login == hangs) return;
    const bool admitted = target.login == works || (target.login == only_from_head && origin_.node.name() == "head");
    if (!admitted || target.node.killed()) return end(host, "cannot log in: permission denied");
    target.start_daemon(
        launch_.briefing, static_cast<std::uint32_t>(host), [this, host, alive = std::weak_ptr(alive_)] {
          if (alive.expired() || ended_[host]) return;
          when_reachable(host, origin_.node.now(), [this, host] { end(host, "its daemon has exited"); });
        });
  }

  void end(std::size_t host, const char* why) {
    if (ended_[host]) return;
    ended_[host] = true;
    logins_[host] =
        origin_.node.after({}, [this, host, why] { launch_.on_ended(host, LaunchStep::login, Error(why)); });
  }

  Computer& origin_;
  DaemonLaunch launch_;
  std::vector<Handle> logins_;
  std::vector<bool> ended_;
  std::shared_ptr<int> alive_ = std::make_shared<int>();
};

class SimulatedPlm final : public Plm {
 public:
  explicit SimulatedPlm(Context& context) : computer_(Computer::of(context)) {}

  bool launches_trees() const override { return !computer_.cluster.flat_launch; }
  std::unique_ptr<Agents> launch(DaemonLaunch launch) override {
    return std::make_unique<SimulatedAgents>(computer_, std::move(launch));
  }

 private:
  Computer& computer_;
};

}  // namespace

constinit const ComponentDescriptor simulated_plm = describe_component<SimulatedPlm>("simulated", {});

Computer::Computer(Cluster& owner, Node& own_node, std::uint32_t cores)
    : cluster(owner),
      node(own_node),
      services_{node, *this, [this](const std::string& line) { cluster.log += line + '\n'; },
                [this](std::size_t size) { return cluster.network.chance().bytes(size); }, node.name()},
      machine_(std::make_unique<SimulatedMachine>(*this, cores)) {}

Computer::~Computer() = default;

mca::Registry& Computer::boot(mca::Settings settings) {
  return registry_.emplace(services_, cluster.catalog(), std::move(settings));
}

void Computer::start_daemon(BytesView briefing, std::uint32_t index, Callback on_gone) {
  on_gone_ = std::move(on_gone);
  node.post([this, index, input = Bytes(briefing)] { run_daemon(input, index); });
}

void Computer::run_daemon(BytesView input, std::uint32_t index) {
  auto told = protocol::read_briefing(
      [&](std::size_t size) { return Bytes(std::exchange(input, input.substr(size)).substr(0, size)); });
  mca::Settings settings;
  for (auto& setting : told.settings) settings.add(std::move(setting));
  // A second login, after a first whose daemon could not reach its parent.
  worker_.reset();
  mca::Registry& registry = boot(std::move(settings));
  worker_ =
      std::make_unique<daemon::Worker>(registry, *machine_, told.key, [this](const std::optional<Error>& /*why*/) {
        node.post([this, ended = worker_.get()] {
          if (worker_.get() != ended) return;
          worker_.reset();
          if (on_gone_) std::exchange(on_gone_, {})();
        });
      });
  worker_->connect(told.contact, told.launcher, protocol::LaunchReport{told.launch, index},
                   registry.parameters().duration(parameter::launch_timeout) / 2);
}

void Computer::kill() {
  node.kill();
  worker_.reset();
  if (on_gone_) std::exchange(on_gone_, {})();
}

}  // namespace muster::sim
