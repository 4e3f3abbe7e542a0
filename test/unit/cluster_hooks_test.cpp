// Job hooks among hosts and links that fail, on the simulator.
#include <muster/jobhook.hpp>

#include "test/unit/whole_cluster.hpp"

namespace muster::test::whole_cluster {
namespace {

/// What the hook below has seen of one job. A hook's table carries no pointer, so the test reaches it as a global.
struct Ledger {
  Cluster* cluster = nullptr;
  bool is_wanted = true;
  std::string failing_host;

  std::map<std::string, int> starts;
  std::map<std::string, int> endings;
  std::size_t fewest_starts_before_a_rank = SIZE_MAX;
  std::uint32_t most_ranks_at_an_ending = 0;
  std::vector<int> finished_with;
  std::map<std::string, std::string> reports;
};
Ledger ledger;  // NOLINT(*-avoid-non-const-global-variables)

struct Witness {
  int exits;

  static bool wants(hook::Job /*job*/) { return ledger.is_wanted; }
  static void job_starting(hook::Job job) {
    ++ledger.starts[job->host];
    if (job->host == ledger.failing_host) throw Error("no room");
  }
  static void rank_starting(hook::Job /*job*/, hook::Rank /*rank*/) {
    ledger.fewest_starts_before_a_rank = std::min(ledger.fewest_starts_before_a_rank, ledger.starts.size());
  }
  void rank_exited(hook::Job /*job*/, hook::Rank /*rank*/) { ++exits; }
  void job_ending(hook::Job job) const {
    ++ledger.endings[job->host];
    ledger.most_ranks_at_an_ending =
        std::max(ledger.most_ranks_at_an_ending, ledger.cluster->computer(job->host).live_ranks);
    job.report(concat(exits));
  }
  static void job_finished(hook::Job job) {
    ledger.finished_with.push_back(job->status);
    for (std::uint32_t index = 0; const muster_host_facts* host = job.host(index); ++index)
      ledger.reports[host->name] = host->report;
  }
};
constexpr muster_jobhook witness = hook::describe<Witness>("witness", {});

/// Standing daemons with that hook, whose starts and ends take up to `blocking_time`.
struct HookedCluster {
  explicit HookedCluster(std::uint64_t seed, Duration blocking_time = 300ms)
      : cluster(seed, blueprint(blocking_time), [](Cluster& built) { built.catalog().add(witness); }) {
    ledger = {&cluster};
    cluster.await_hosts();
  }

  static Blueprint blueprint(Duration blocking_time) {
    Blueprint tree = deep_tree(true);
    tree.blocking_time = blocking_time;
    return tree;
  }

  /// Waits until all is quiet, and checks what must hold of the hook's calls whatever has gone wrong.
  void check_books(const Outcome& outcome, const std::string& dead_host = {}) {
    cluster.time().advance(2min);
    ledger.starts.erase(dead_host);
    ledger.endings.erase(dead_host);
    CHECK(ledger.endings == ledger.starts);
    CHECK(std::ranges::all_of(ledger.starts, [](const auto& host) { return host.second == 1; }));
    CHECK_EQUAL(ledger.most_ranks_at_an_ending, 0U);
    CHECK(ledger.finished_with == std::vector{outcome.status()});
    cluster.stop();
  }

  Cluster cluster;
};

TEST(cluster_calls_each_hook_once_although_links_are_reset) {
  for_seeds(40, [](std::uint64_t seed) {
    HookedCluster dvm(seed);
    Cluster& cluster = dvm.cluster;
    const Outcome& outcome = cluster.submit(mpi_program());
    for (int resets = 0; resets < 4; ++resets) {
      cluster.time().advance(cluster.network.chance().up_to(200ms));
      cluster.network.reset(cluster.host(cluster.network.chance().below(14)).node);
    }
    CHECK_EQUAL(cluster.finish(outcome).message(), "");
    CHECK_EQUAL(ledger.fewest_starts_before_a_rank, 13U);
    CHECK_EQUAL(ledger.finished_with.size(), 1U);
    CHECK_EQUAL(std::ranges::count_if(ledger.reports, [](const auto& host) { return host.second == "2"; }), 13);
    dvm.check_books(outcome);
  });
}

TEST(cluster_starts_no_rank_if_one_host_cannot_be_prepared) {
  for_seeds(20, [](std::uint64_t seed) {
    HookedCluster dvm(seed);
    ledger.failing_host = Cluster::host_name(1 + dvm.cluster.network.chance().below(13));
    const Outcome& outcome = dvm.cluster.finish(dvm.cluster.submit(mpi_program()));
    CHECK_EQUAL(outcome.message(), concat("host ", ledger.failing_host, ": jobhook witness: no room"));
    CHECK(outcome.ranks.empty());
    CHECK(ledger.endings == ledger.starts);
    dvm.check_books(outcome);
  });
}

TEST(cluster_ends_the_hooks_of_all_other_hosts_whenever_one_dies) {
  for_seeds(80, [](std::uint64_t seed) {
    HookedCluster dvm(seed);
    Chance& chance = dvm.cluster.network.chance();
    const Outcome& outcome =
        dvm.cluster.submit(all_do({step::Sleep{100ms}}), {}, {.spec = {.keep_going = seed % 2 == 0}});
    dvm.cluster.time().advance(chance.up_to(800ms));
    Computer& victim = dvm.cluster.host(1 + chance.below(13));
    victim.kill();
    if (dvm.cluster.finish(outcome).status() == 0) CHECK_EQUAL(ledger.reports[victim.node.name()], "2");
    dvm.check_books(outcome, victim.node.name());
  });
}

TEST(cluster_ends_the_hooks_of_a_job_that_is_killed_during_an_outage) {
  for_seeds(80, [](std::uint64_t seed) {
    HookedCluster dvm(seed);
    Cluster& cluster = dvm.cluster;
    Chance& chance = cluster.network.chance();
    const Outcome& outcome = cluster.submit(all_do({step::Sleep{24h}}));
    cluster.time().advance(1ms + chance.up_to(400ms));
    cluster.network.outage(cluster.host(1 + chance.below(13)).node, nullptr, chance.up_to(20s));
    cluster.time().advance(chance.up_to(200ms));
    cluster.finish(cluster.request(client::Kill{.job = outcome.job}));
    CHECK(cluster.finish(outcome).status() != 0);
    CHECK(ledger.endings == ledger.starts);
    dvm.check_books(outcome);
  });
}

TEST(cluster_lets_a_slow_ending_finish_when_the_head_dies) {
  for_seeds(20, [](std::uint64_t seed) {
    HookedCluster dvm(seed, 1min);
    Cluster& cluster = dvm.cluster;
    cluster.submit(all_do({}));
    CHECK(cluster.time().run_until([] { return !ledger.endings.empty(); }, 1h));
    cluster.time().advance(100ms);
    cluster.kill_head();
    cluster.time().advance(10s);
    // Each ending lasts up to a minute, so that at least one of the thirteen still goes on.
    int waiting = 0;
    for (std::uint32_t host = 1; host <= 13; ++host) waiting += cluster.host(host).runs_daemon() ? 1 : 0;
    CHECK(waiting > 0);
    cluster.require_all_gone();
  });
}

TEST(cluster_sends_no_message_for_a_hook_that_wants_no_job) {
  const auto messages_of_a_job = [](Cluster& cluster) {
    cluster.time().advance(1s);
    const auto before = cluster.head().node.sent.messages;
    CHECK_EQUAL(cluster.finish(cluster.submit(all_do({}))).message(), "");
    return cluster.head().node.sent.messages - before;
  };
  Cluster plain(1, deep_tree(true));
  plain.await_hosts();
  const auto without_hook = messages_of_a_job(plain);

  HookedCluster dvm(1);
  ledger.is_wanted = false;
  CHECK_EQUAL(messages_of_a_job(dvm.cluster), without_hook);
  ledger.is_wanted = true;
  CHECK(messages_of_a_job(dvm.cluster) > without_hook);
}

}  // namespace
}  // namespace muster::test::whole_cluster
