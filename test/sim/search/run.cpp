// Plays a scenario on the simulator and notes what happens. It judges nothing.
#include "test/sim/search/search.hpp"

namespace muster::sim {

namespace client = protocol::client;

namespace {

using namespace std::chrono_literals;

/// Submits one job, and sends its input and signals. It acts on the head's loop, so a frozen head hears nothing until
/// it thaws.
class User {
 public:
  /// `on_placed` is called once, when the job has started or has been refused.
  User(Cluster& cluster, const Workload& job, Callback on_placed = {})
      : cluster_(cluster), job_(job), on_placed_(std::move(on_placed)) {
    at(job.submitted, [this] { submit(); });
  }

  bool finished() const { return outcome_ != nullptr && outcome_->finished; }
  Outcome outcome() const { return outcome_ != nullptr ? *outcome_ : Outcome(); }

 private:
  void at(Duration time, Callback action) {
    cluster_.head().node.post_after(time - cluster_.time().now(), std::move(action));
  }

  void submit() {
    using Input = protocol::StreamOptions::Input;
    client::Submit request{.spec = {.keep_going = job_.keep_going, .max_restarts = job_.max_restarts}};
    if (input_rounds_left_ > 0) request.spec.streams.input = job_.all_read_input ? Input::all_ranks : Input::one_rank;
    const auto child = cluster_.install([](Rank rank) { return Workload::spawned_on(0).steps_of(rank); });
    outcome_ = &cluster_.submit([&job = job_, child](Rank rank) { return job.steps_of(rank, child); },
                                {.count = job_.size(), .hosts = {job_.host_option()}}, std::move(request));
    outcome_->on_started = [this] {
      for (const Round& round : job_.rounds) at(round.at, [this, &round] { play(round); });
      if (on_placed_) std::exchange(on_placed_, {})();
    };
    if (!on_placed_) return;
    outcome_->on_finished = [this] {
      if (on_placed_) std::exchange(on_placed_, {})();
    };
    if (outcome_->finished) outcome_->on_finished();
  }

  void play(const Round& round) {
    if (round.kind == Round::Kind::input) send_input(round.lines);
    if (round.kind == Round::Kind::forward) cluster_.ask(client::Forward{job_.signal()});
    if (round.kind == Round::Kind::signal_job) send_signal(std::nullopt);
    if (round.kind == Round::Kind::signal_rank) send_signal(round.rank);
  }

  void send_signal(std::optional<Rank> rank) {
    cluster_.request(client::Signal{.job = outcome_->job, .rank = rank, .signal = job_.signal()});
  }

  void send_input(std::uint32_t lines) {
    for (; lines > 0; --lines) cluster_.ask(client::Input{outcome_->ticket, input_line(lines_sent_++)});
    if (--input_rounds_left_ == 0) cluster_.ask(client::Input{outcome_->ticket, {}});
  }

  Cluster& cluster_;
  const Workload& job_;
  Callback on_placed_;
  Outcome* outcome_ = nullptr;
  std::uint32_t input_rounds_left_ = job_.count(Round::Kind::input);
  std::uint32_t lines_sent_ = 0;
};

/// Drains a host under its job, and takes it back for another.
class Operator {
 public:
  Operator(Cluster& cluster, const Leave& leave, std::uint32_t slots)
      : cluster_(cluster),
        leave_(leave),
        hosts_{Cluster::as_listed(leave.host, slots)},
        before_(cluster, leave.before, [this] { at(leave_.drained, [this] { drain(); }); }) {}

  bool finished() const {
    return before_.finished() && is_done_ && drain_->finished && (!after_ || after_->finished());
  }

  History::OfLeave outcomes() const {
    return {before_.outcome(), drain_ != nullptr ? *drain_ : Outcome(),
            grow_ != nullptr ? std::optional(*grow_) : std::nullopt,
            after_ ? std::optional(after_->outcome()) : std::nullopt};
  }

 private:
  void at(Duration time, Callback action) {
    cluster_.head().node.post_after(time - cluster_.time().now(), std::move(action));
  }

  static void then(Outcome& request, const Callback& action) {
    if (request.finished) return action();
    request.on_finished = action;
  }

  void drain() {
    drain_ = &cluster_.request(client::Drain{.hosts = hosts_});
    if (leave_.is_hasty) return at(leave_.grown.value_or(Duration()), [this] { grow(); });
    then(*drain_, [this] {
      is_done_ = !leave_.grown;
      if (leave_.grown) at(*leave_.grown, [this] { grow(); });
    });
  }

  void grow() {
    grow_ = &cluster_.request(client::Grow{.hosts = hosts_});
    then(*grow_, [this] {
      is_done_ = true;
      if (!grow_->failure) after_.emplace(cluster_, leave_.after);
    });
  }

  Cluster& cluster_;
  const Leave& leave_;
  std::vector<Host> hosts_;
  User before_;
  Outcome* drain_ = nullptr;
  Outcome* grow_ = nullptr;
  std::optional<User> after_;
  bool is_done_ = false;
};

/// Brings the faults about.
class Nemesis {
 public:
  explicit Nemesis(Cluster& cluster) : cluster_(cluster), loop_(cluster.time()) {}

  /// Their times count from now.
  void schedule(const std::vector<Fault>& faults) {
    for (const Fault& fault : faults) loop_.post_after(fault.at, [this, &fault] { strike(fault); });
  }

  /// Ends the faults, so that a daemon that was frozen for good can find out that it is alone.
  void retire() {
    loop_.kill();
    for (const auto& [host, count] : freezes_) cluster_.host(host).node.thaw();
  }

 private:
  void strike(const Fault& fault) {
    Computer& victim = cluster_.host(fault.host);
    const Node* peer = fault.peer ? &cluster_.host(*fault.peer).node : nullptr;
    switch (fault.kind) {
      case Fault::Kind::reset:
        return cluster_.network.reset(victim.node, peer);
      case Fault::Kind::outage:
        return cluster_.network.outage(victim.node, peer, fault.length, fault.direction);
      case Fault::Kind::kill:
        return victim.kill();
      case Fault::Kind::freeze:
        ++freezes_[fault.host];
        victim.node.freeze();
        return loop_.post_after(fault.length, [this, &victim, host = fault.host] {
          if (--freezes_[host] == 0) victim.node.thaw();
        });
    }
  }

  Cluster& cluster_;
  VirtualLoop loop_;
  std::map<HostNumber, std::uint32_t> freezes_;
};

class Trial {
 public:
  explicit Trial(const Scenario& scenario) : scenario_(scenario), cluster_(scenario.seed, scenario.blueprint) {}

  History history() && {
    try {
      work();
      stop();
    } catch (const test::Failure& failure) {
      history_.exception = failure.message;
    } catch (const std::exception& error) {
      history_.exception = error.what();
    }
    if (history_.jobs.empty() && history_.leaves.empty()) note_outcomes();
    history_.log = cluster_.log;
    return std::move(history_);
  }

 private:
  /// What takes longer counts as a hang. A host whose login hangs is tried by its parent, and then by the head.
  Duration patience() const { return 4 * scenario_.launch_timeout() + 20s; }

  void work() {
    Timeline& time = cluster_.time();
    nemesis_.schedule(scenario_.faults);
    for (const Workload& job : scenario_.jobs) users_.emplace_back(cluster_, job);
    for (const Leave& leave : scenario_.leaves) operators_.emplace_back(cluster_, leave, scenario_.blueprint.slots);
    if (scenario_.early_stop) return time.advance(*scenario_.early_stop);

    if (time.run_until([this] { return launch_.finished; }, patience())) note_heads_peers();
    time.advance(std::max(scenario_.end_of_faults() + 1ms - time.now(), Duration::zero()));
    time.run_until([this] { return std::ranges::all_of(users_, &User::finished); }, patience());
    time.run_until([this] { return std::ranges::all_of(operators_, &Operator::finished); }, patience());
    // A daemon ends a moment after its farewell.
    if (!operators_.empty()) time.advance(1s);
    take_census();
    note_outcomes();  // before the stop ends a job that hangs
  }

  void note_outcomes() {
    history_.launch = launch_;
    for (const User& user : users_) history_.jobs.push_back(user.outcome());
    for (const Operator& one : operators_) history_.leaves.push_back(one.outcomes());
  }

  void note_heads_peers() {
    const Duration time_to_close_links = 100ms;
    const Duration then = cluster_.time().now() + time_to_close_links;
    if (!scenario_.leaves.empty() || (!scenario_.faults.empty() && scenario_.faults.front().at <= then)) return;
    cluster_.time().advance(time_to_close_links);
    auto& peers = history_.heads_peers.emplace();
    for (const Node* peer : cluster_.head().node.connections()) peers.push_back(peer->name());
  }

  void take_census() {
    cluster_.ask(client::ListHosts{});
    cluster_.time().run_until([this] { return cluster_.host_table.has_value(); }, patience());
    history_.census = cluster_.host_table;
    history_.had_ranks = hosts_where([](const Computer& host) { return host.live_ranks > 0; });
    history_.had_daemons = hosts_where([](const Computer& host) { return host.runs_daemon(); });
  }

  void stop() {
    history_.stop_began = cluster_.time().now();
    cluster_.head().node.post([this] { cluster_.ask(client::Stop{}); });
    nemesis_.schedule(scenario_.faults_at_stop);
    history_.stopped = cluster_.time().run_until([this] { return cluster_.stopped(); }, patience());
    cluster_.kill_head();
    nemesis_.retire();
    cluster_.time().run(scenario_.launch_timeout() + 20s);
    history_.leftovers = hosts_where([](const Computer& host) { return host.runs_daemon() || host.live_ranks > 0; });
  }

  IdSet hosts_where(bool (*holds)(const Computer&)) {
    IdSet hosts;
    for (HostNumber host = 0; host <= scenario_.blueprint.hosts; ++host)
      if (holds(cluster_.host(host))) hosts.insert(host);
    return hosts;
  }

  const Scenario& scenario_;
  Cluster cluster_;
  const Outcome& launch_ = cluster_.request(client::AwaitHosts{});
  Nemesis nemesis_{cluster_};
  std::list<User> users_;
  std::list<Operator> operators_;
  History history_;
};

}  // namespace

History run(const Scenario& scenario) { return Trial(scenario).history(); }

}  // namespace muster::sim
