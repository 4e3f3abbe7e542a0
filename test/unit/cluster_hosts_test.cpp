// Hosts and links that fail, on the simulator.
#include "test/unit/whole_cluster.hpp"

namespace muster::test::whole_cluster {
namespace {

TEST(cluster_ends_promptly_whichever_host_fails_at_whatever_moment) {
  for_seeds(60, [](std::uint64_t seed) {
    Cluster cluster(seed, deep_tree());
    Chance& chance = cluster.network.chance();
    const Script script = all_do({step::Fence{}, step::Print{5}, step::Sleep{20ms}, step::Fence{}, step::Sleep{24h}});
    const Outcome& outcome = cluster.submit(script);
    cluster.time().advance(chance.up_to(400ms));
    Computer& victim = cluster.host(1 + chance.below(13));
    const bool freezes = chance.one_in(2);
    if (freezes) {
      victim.node.freeze();
    } else {
      victim.kill();
    }

    CHECK_CONTAINS(cluster.finish(outcome).message(), concat("host ", victim.node.name()));
    CHECK_EQUAL(outcome.status(), 125);
    // A host that froze before its login is given up twice: by its parent, and then by the head.
    CHECK(cluster.time().now() < (freezes ? 125s : 2s));
    victim.node.thaw();
    cluster.stop();
  });
}

TEST(cluster_finds_a_silent_host_within_the_timeout) {
  Cluster cluster(1, deep_tree());
  const Outcome& outcome = cluster.submit(all_do({step::Sleep{24h}}));
  cluster.time().advance(10min);
  CHECK(!outcome.finished);
  cluster.network.stall(cluster.head().node, cluster.host(5).node, 100h);
  cluster.time().advance(31s);
  CHECK_EQUAL(outcome.message(), "host n5 (ranks 8-9): lost: no sign of life for 30 s");
  cluster.stop();
}

TEST(cluster_keeps_its_tree_when_all_of_it_is_suspended_for_long) {
  for_seeds(5, [](std::uint64_t seed) {
    Cluster cluster(seed, deep_tree());
    const Outcome& outcome = cluster.submit(all_do({step::Sleep{2h}}));
    cluster.time().advance(1min);
    for (std::uint32_t host = 0; host <= 13; ++host) cluster.host(host).node.freeze();
    cluster.time().advance(1h);
    for (std::uint32_t host = 0; host <= 13; ++host) {
      cluster.host(host).node.thaw();
      cluster.time().advance(cluster.network.chance().up_to(50ms));
    }
    CHECK_EQUAL(cluster.finish(outcome).message(), "");
    CHECK_EQUAL(cluster.head().node.connections().size(), 3U);
    cluster.stop();
  });
}

TEST(cluster_cleans_itself_up_when_the_head_dies) {
  for_seeds(15, [](std::uint64_t seed) {
    Cluster cluster(seed, deep_tree());
    cluster.submit(all_do({step::Fence{}, step::Sleep{24h}}));
    cluster.time().advance(cluster.network.chance().up_to(400ms));
    cluster.kill_head();
    cluster.require_all_gone();
  });
}

TEST(cluster_routes_around_a_link_that_breaks_inside_a_fence) {
  Cluster cluster(1, {.parameters = {{"grpcomm", "ring"}}});
  const Outcome& outcome = cluster.submit(all_do({step::Fence{}, step::Sleep{10s}, step::Fence{}}));
  cluster.time().advance(5s);
  cluster.network.stall(cluster.host(2).node, cluster.host(3).node, 100h);
  CHECK_EQUAL(cluster.finish(outcome).message(), "");
  CHECK(cluster.time().now() < 20s);
  cluster.stop();
}

TEST(cluster_routes_around_a_link_that_broke_between_fences) {
  Cluster cluster(1, {.parameters = {{"grpcomm", "ring"}}});
  const Outcome& outcome = cluster.submit(all_do({step::Fence{}, step::Sleep{10min}, step::Fence{}}));
  cluster.time().advance(5min);
  cluster.network.stall(cluster.host(2).node, cluster.host(3).node, 100h);
  CHECK_EQUAL(cluster.finish(outcome).message(), "");
  cluster.stop();
}

TEST(cluster_keeps_going_without_a_silent_host_that_a_fence_waits_for) {
  for_seeds(8, [](std::uint64_t seed) {
    Cluster cluster(seed, {.parameters = {{"grpcomm", "ring"}}, .login_time = 6s});
    const Script script = all_do({step::Fence{}, step::Sleep{20s}, step::Fence{}});
    const Outcome& outcome = cluster.submit(script, {}, {.spec = {.keep_going = true}});
    cluster.time().advance(10s + cluster.network.chance().up_to(6s));
    cluster.host(2).node.freeze();
    CHECK_CONTAINS(cluster.finish(outcome).message(), "host n2 (ranks 2-3): lost");
    CHECK_EQUAL(outcome.survived.size(), 7U);
    cluster.host(2).node.thaw();
    cluster.stop();
  });
}

TEST(cluster_head_logs_in_where_workers_cannot) {
  for_seeds(5, [](std::uint64_t seed) {
    Cluster cluster(seed, deep_tree());
    for (std::uint32_t host = 1; host <= 13; ++host) cluster.host(host).login = Computer::Login::only_from_head;
    const Outcome& outcome = cluster.finish(cluster.submit(mpi_program()));
    CHECK_EQUAL(outcome.message(), "");
    check_output(outcome, 26, 3);
    CHECK_EQUAL(cluster.head().node.connections().size(), 3U);
    cluster.stop();
  });
}

TEST(cluster_head_adopts_the_daemons_that_cannot_reach_their_parent) {
  Blueprint blueprint = deep_tree();
  blueprint.flat_launch = true;
  Cluster cluster(1, blueprint);
  cluster.network.cut(cluster.host(2).node, cluster.host(1).node);
  cluster.network.stall(cluster.host(6).node, cluster.host(5).node, 100h);
  check_output(cluster.finish(cluster.submit(mpi_program())), 26, 3);
  CHECK_EQUAL(cluster.head().node.connections().size(), 5U);
  CHECK(cluster.time().now() < 10s);
  cluster.stop();
}

TEST(cluster_goes_ahead_without_any_hosts_that_fail_while_enough_are_left) {
  for_seeds(40, [](std::uint64_t seed) {
    Blueprint blueprint = deep_tree(true);
    blueprint.min_hosts = 10;
    blueprint.flat_launch = seed % 2 == 0;
    Cluster cluster(seed, blueprint);
    Chance& chance = cluster.network.chance();
    IdSet bad;
    for (auto count = chance.below(6); count > 0; --count) bad.insert(1 + chance.below(13));
    for (const auto host : bad)
      cluster.host(host).login = chance.one_in(2) ? Computer::Login::refused : Computer::Login::hangs;
    const Outcome& launch = cluster.finish(cluster.request(client::AwaitHosts{}));
    CHECK_EQUAL(launch.status(), bad.size() > 3 ? status::failure : 0);
    if (bad.size() <= 3) check_output(cluster.finish(cluster.submit(mpi_program())), 2 * (13 - bad.size()), 3);
    cluster.stop();
  });
}

TEST(cluster_tells_of_a_lost_host_even_where_a_rank_has_failed_first) {
  Cluster cluster(1, {.hosts = 2, .slots = 1});
  const Outcome& outcome =
      cluster.submit(with_odd_one(0, {step::Sleep{2s}, step::Exit{3}}, all_do({step::Sleep{24h}})));
  cluster.time().advance(1s);
  cluster.host(2).node.freeze();
  CHECK_EQUAL(cluster.finish(outcome).status(), 3);
  CHECK(outcome.has_lost_host);
  cluster.host(2).node.thaw();
  cluster.stop();
}

TEST(cluster_drains_the_heads_own_host_and_takes_it_back) {
  for (const bool is_listed_at_first : {true, false}) {
    Cluster cluster(1, {.hosts = 1, .slots = 1, .standing = true, .head_has_slots = is_listed_at_first});
    const Host own = Cluster::as_listed(0, 1);
    const auto hosts_of_next_job = [&] { return hosts_of_ranks(cluster.finish(cluster.submit(all_do({})))); };
    if (is_listed_at_first) CHECK_EQUAL(cluster.finish(cluster.request(client::Drain{.hosts = {own}})).message(), "");
    CHECK_EQUAL(hosts_of_next_job(), "n1");
    CHECK_EQUAL(cluster.finish(cluster.request(client::Grow{.hosts = {own, own}})).message(), "");
    CHECK_EQUAL(hosts_of_next_job(), "n1 head");
    cluster.stop();
  }
}

TEST(cluster_refuses_a_job_that_names_a_lost_host_when_the_last_other_is_drained) {
  Cluster cluster(1, {.hosts = 2, .standing = true});
  cluster.await_hosts();
  cluster.host(1).kill();
  cluster.time().advance(5s);
  CHECK_EQUAL(cluster.finish(cluster.request(client::Drain{.hosts = {{"n2"}}})).message(), "");
  CHECK_CONTAINS(cluster.finish(cluster.submit(all_do({}), {.hosts = {"n1"}})).message(), "host n1 was lost");
  cluster.stop();
}

TEST(cluster_gives_up_a_login_that_hangs) {
  Cluster cluster(1, deep_tree());
  cluster.host(5).login = Computer::Login::hangs;
  CHECK_EQUAL(cluster.finish(cluster.submit(mpi_program())).message(),
              "host n5: its daemon did not report within 60 s; ranks had already started on n[1-4],n[9-13]");
  cluster.stop();
}

TEST(cluster_timeout_holds_while_a_host_without_ranks_hangs_in_its_login) {
  Cluster cluster(1, {});
  cluster.host(4).login = Computer::Login::hangs;
  const Outcome& outcome = cluster.finish(cluster.submit(all_do({}), {.count = 1}, {.timeout = 5s}));
  CHECK_EQUAL(outcome.message(), "the job timed out after 5 s; no answer from n4");
  cluster.stop();
}

TEST(cluster_fails_for_a_host_without_ranks_even_if_the_ranks_end_first) {
  Cluster cluster(1, {});
  cluster.host(4).login = Computer::Login::hangs;
  CHECK_CONTAINS(cluster.finish(cluster.submit(all_do({}), {.count = 1})).message(), "host n4: its daemon did not");
  cluster.stop();
}

}  // namespace
}  // namespace muster::test::whole_cluster
