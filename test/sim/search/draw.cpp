// From a seed to a scenario. Any change here gives every seed a new meaning, also those that tests have listed.
#include <array>

#include "test/sim/search/search.hpp"

namespace muster::sim {

namespace {

using namespace std::chrono_literals;

/// Jobs act at a few shared moments, and faults strike just after those. So faults meet messages in flight, which at
/// random times they would hardly ever do.
using Moments = std::vector<Duration>;

class Draw {
 public:
  explicit Draw(std::uint64_t seed) : chance_(seed), scenario_{.seed = seed} {}

  Scenario scenario(Repertoire repertoire) && {
    draw_shape();
    draw_faults();
    if (chance_.one_in(8)) {
      scenario_.early_stop = just_after(chance_.among(moments_));
    } else if (!scenario_.faults.empty() && chance_.one_in(3)) {
      scenario_.faults_at_stop = episode({0s}, chance_.up_to(scenario_.longest_harmless() / 2) + 10ms);
    }
    if (repertoire >= Repertoire::leaves && scenario_.blueprint.standing && !chance_.one_in(3)) draw_leaves();
    draw_jobs();
    if (repertoire >= Repertoire::restarts && chance_.one_in(2)) add(restarting_job());
    return std::move(scenario_);
  }

 private:
  // ---- The cluster

  void draw_shape() {
    Blueprint& blueprint = scenario_.blueprint;
    const bool is_large = chance_.one_in(50);
    blueprint.hosts = is_large ? 13 + chance_.below(28) : 2 + chance_.below(chance_.one_in(3) ? 11 : 5);
    blueprint.standing = chance_.one_in(2);
    blueprint.flat_launch = chance_.one_in(3);
    blueprint.head_has_slots = chance_.one_in(3);
    // With few slots jobs queue; with many they may spawn.
    blueprint.slots = chance_.one_in(3) ? few_slots : 32;
    scenario_.fan_out = is_large ? 2 + chance_.below(6) : chance_.among(std::array{1U, 2U, 2U, 2U, 3U, 4U, 64U});
    const Duration timeout = scenario_.host_timeout = chance_.among(std::array{1s, 2s, 5s, 10s, 30s});
    blueprint.login_time = chance_.one_in(10) ? timeout / 4 : chance_.among(std::array<Duration, 3>{200us, 2ms, 50ms});
    blueprint.rank_start = chance_.one_in(10) ? timeout / 2 : 500us;
    blueprint.parameters = {{"runtime_fan_out", concat(scenario_.fan_out)},
                            {"runtime_host_timeout", concat(timeout / 1s)},
                            {"plm_base_timeout", concat(scenario_.launch_timeout() / 1s)},
                            {"runtime_max_side_links", chance_.among(std::array{"0", "1", "160", "160"})},
                            {"grpcomm", chance_.among(std::array{"direct", "ring", "bruck", "rcd,ring"})}};
  }

  HostNumber any_worker() { return 1 + chance_.below(scenario_.blueprint.hosts); }
  bool leaves(HostNumber host) const { return std::ranges::count(scenario_.leaves, host, &Leave::host) > 0; }

  HostNumber any_with_slots() {
    HostNumber host = scenario_.blueprint.head_has_slots && chance_.one_in(4) ? 0 : any_worker();
    while (leaves(host)) host = any_worker();
    return host;
  }

  /// About how long the launch takes without faults.
  Duration launch_time() const {
    std::uint32_t depth = 0;
    for (HostNumber host = scenario_.blueprint.hosts; host != 0; host = scenario_.parent_of(host)) ++depth;
    return depth * (scenario_.blueprint.login_time + 1ms);
  }

  // ---- The faults

  Duration just_after(Duration moment) { return moment + chance_.up_to(chance_.one_in(2) ? 300us : 2ms); }

  void draw_faults() {
    const std::uint32_t episodes = chance_.among(std::array{0U, 1U, 1U, 1U, 1U, 1U, 1U, 2U, 2U, 3U});
    Duration begin = chance_.one_in(4) ? chance_.up_to(launch_time()) : launch_time() + 150ms;
    moments_ = {0s, begin};
    for (std::uint32_t count = 0; count < episodes; ++count) {
      const Duration longest = scenario_.longest_harmless();
      const Duration span = chance_.one_in(3) ? longest : 10ms + chance_.up_to(longest / 2);
      const Moments moments{begin, begin + chance_.up_to(span / 2), begin + chance_.up_to(span - 5ms)};
      std::ranges::copy(episode(moments, begin + span), std::back_inserter(scenario_.faults));
      moments_.insert(moments_.end(), moments.begin(), moments.end());
      begin += span + scenario_.calm();
    }
    std::ranges::stable_sort(scenario_.faults, {}, &Fault::at);
  }

  std::vector<Fault> episode(const Moments& moments, Duration end) {
    std::vector<Fault> faults;
    for (std::uint32_t count = 1 + chance_.below(3); count > 0; --count) {
      Fault fault = any_fault(faults.empty() || chance_.one_in(2) ? any_worker() : neighbour_of(faults.back().host));
      fault.at = just_after(faults.empty() ? moments.front() : chance_.among(moments));
      fault.length = length_of(fault, end - fault.at);
      faults.push_back(fault);
    }
    return faults;
  }

  /// Faults that meet on one host, or on a parent and its child, are the hard ones.
  HostNumber neighbour_of(HostNumber host) {
    if (host == 0) return any_worker();
    return chance_.among(std::array{host, host, std::max(scenario_.parent_of(host), 1U)});
  }

  Fault any_fault(HostNumber worker) {
    using enum Fault::Kind;
    Fault fault{.kind = chance_.among(std::array{reset, reset, reset, outage, outage, outage, freeze, freeze, kill}),
                .host = worker};
    if (fault.kind == kill) return fault;
    if (fault.kind == outage && chance_.one_in(2))
      fault.direction = chance_.one_in(2) ? Direction::outgoing : Direction::incoming;
    if (fault.kind == freeze || chance_.one_in(3)) {
      if (chance_.one_in(6)) fault.host = 0;
      return fault;
    }
    HostNumber peer = chance_.one_in(3) ? chance_.below(scenario_.blueprint.hosts + 1) : worker;
    if (peer == worker) peer = scenario_.parent_of(worker);
    if (chance_.one_in(2)) std::swap(fault.host, peer);
    fault.peer = peer;
    return fault;
  }

  Duration length_of(const Fault& fault, Duration rest_of_episode) {
    if (fault.kind == Fault::Kind::reset) return {};
    if (fault.kind == Fault::Kind::kill || (fault.host != 0 && chance_.one_in(10))) return for_good;
    if (chance_.one_in(16)) return scenario_.longest_harmless() + 1ms + chance_.up_to(scenario_.host_timeout);
    return chance_.one_in(2) ? rest_of_episode : chance_.up_to(rest_of_episode);
  }

  // ---- Hosts that go and come

  void draw_leaves() {
    for (auto count = 1 + chance_.below(std::min(scenario_.blueprint.hosts - 1, 5U)); count > 0; --count) {
      const HostNumber host = any_worker();
      if (leaves(host)) continue;
      const auto job = [&](Duration end) {
        return Workload{.number = number_of_leaves_jobs,
                        .hosts = {host},
                        .rounds = {{Round::Kind::fence}, {.kind = Round::Kind::print, .at = end, .lines = 2}}};
      };
      Leave leave{host, chance_.among(moments_), {}, job(chance_.among(moments_)), job(chance_.among(moments_))};
      if (!chance_.one_in(3)) leave.grown = chance_.among(moments_);
      leave.is_hasty = leave.grown && chance_.one_in(3);
      if (scenario_.blueprint.slots != few_slots && chance_.one_in(2))
        leave.before.rounds.push_back({.kind = Round::Kind::spawn, .at = leave.before.rounds.back().at, .host = host});
      scenario_.leaves.push_back(std::move(leave));
    }
  }

  // ---- The jobs

  void draw_jobs() {
    IdSet doomed;
    for (const Fault& fault : scenario_.faults)
      if (fault.is_fatal() && !leaves(fault.host)) doomed.insert(fault.host);
    for (const HostNumber host : doomed) add({.hosts = {host}, .is_witness = true});
    for (std::uint32_t count = 1 + chance_.below(3); count > 0; --count) add(any_job());
    add(last_job());
  }

  void add(Workload job) {
    if (job.hosts.empty() || job.submitted > scenario_.early_stop.value_or(for_good)) return;
    job.number = static_cast<std::uint32_t>(scenario_.jobs.size());
    scenario_.jobs.push_back(std::move(job));
  }

  Workload any_job() {
    Workload job{.submitted = chance_.one_in(2) ? 0s : chance_.among(moments_)};
    IdSet hosts;
    for (std::uint32_t count = 1 + chance_.below(scenario_.blueprint.hosts + 1); count > 0; --count)
      hosts.insert(any_with_slots());
    for (const HostNumber host : hosts) job.hosts.push_back(host);
    job.ranks_per_host = chance_.one_in(4) ? 2 : 1;
    for (std::uint32_t count = 1 + chance_.below(6); count > 0; --count) job.rounds.push_back(any_round(job));
    std::ranges::stable_sort(job.rounds, {}, &Round::at);
    job.all_read_input = chance_.one_in(3);
    // Ranks that go on would wait in vain for a name that a lost rank was to publish.
    job.keep_going = job.count(Round::Kind::names) == 0 && chance_.one_in(4);
    if (chance_.one_in(8)) job.quitter = chance_.below(job.size());
    return job;
  }

  /// Such a job has no rounds of signals, since a signal that comes between two attempts reaches no rank.
  Workload restarting_job() {
    Workload job = any_job();
    std::erase(job.hosts, 0);
    std::erase_if(job.rounds, [](const Round& round) { return round.signals(round.rank); });
    for (auto count = chance_.below(3); count > 0 && job.hosts.size() > 1; --count) {
      job.spares.push_back(job.hosts[chance_.below(job.hosts.size())]);
      std::erase(job.hosts, job.spares.back());
    }
    if (job.hosts.empty()) return job;
    for (Round& round : job.rounds) round.rank %= job.size();
    job.keep_going = false;
    job.max_restarts = 1 + chance_.below(4);
    job.quits = chance_.below(4);
    job.quitter = chance_.below(job.size());
    return job;
  }

  Round any_round(const Workload& job) {
    using enum Round::Kind;
    Round round{.kind = chance_.among(std::array{fence, fence, barrier, print, print, input, names, fetch, spawn,
                                                 signal_rank, signal_job, forward}),
                .at = chance_.among(moments_),
                .rank = chance_.below(job.size()),
                .lines = 1 + chance_.below(4),
                .host = any_with_slots()};
    if (round.kind == spawn && scenario_.blueprint.slots == few_slots) round.kind = fence;
    // Enough to run out of credit.
    if (round.kind == print && chance_.one_in(60)) round.lines = 3000 / job.size();
    return round;
  }

  /// Shows that all hosts which must survive still work together.
  Workload last_job() const {
    Workload job{.submitted = std::max(scenario_.end_of_faults() + scenario_.calm(), moments_[1]),
                 .rounds = {{Round::Kind::fence}, {.kind = Round::Kind::print, .lines = 1}}};
    const IdSet at_risk = scenario_.may_be_lost();
    for (HostNumber host = 1; host <= scenario_.blueprint.hosts; ++host)
      if (!at_risk.contains(host) && !leaves(host)) job.hosts.push_back(host);
    return job;
  }

  /// Above the numbers of the scenario's jobs, so that a leave's job does not take their signals for its own.
  static constexpr std::uint32_t number_of_leaves_jobs = 29;
  /// Two for a job, and one for a witness.
  static constexpr std::uint32_t few_slots = 3;

  Chance chance_;
  Scenario scenario_;
  Moments moments_;
};

}  // namespace

Scenario draw_scenario(std::uint64_t seed, Repertoire repertoire) { return Draw(seed).scenario(repertoire); }

}  // namespace muster::sim
