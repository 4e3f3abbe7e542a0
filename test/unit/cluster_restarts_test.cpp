// --max-restarts on the simulator. The search has restarts among faults of every kind.
#include <csignal>

#include "test/unit/whole_cluster.hpp"

namespace muster::test::whole_cluster {
namespace {

client::Submit with_restarts(std::uint32_t most) { return {.spec = {.max_restarts = most}}; }

/// That rank fails in so many attempts, while the others wait for it.
Script failing(Rank rank, std::uint32_t attempts) {
  return with_odd_one(rank, {step::Exit{9, attempts}, step::Fence{}}, all_do({step::Fence{}}));
}

TEST(restarts_put_a_spare_in_a_lost_hosts_place_and_keep_the_other_ranks_where_they_were) {
  for_seeds(10, [](std::uint64_t seed) {
    Cluster cluster(seed, {.hosts = 4});
    const Outcome& job =
        cluster.submit(all_do({step::Fence{}, step::Sleep{10s}, step::Fence{}}),
                       {.count = 6, .hosts = {"n1,n2,n3,n4"}, .map_by = "ppr:2:node"}, with_restarts(1));
    cluster.time().advance(5s);
    cluster.host(1).kill();
    CHECK_EQUAL(cluster.finish(job).message(), "");
    CHECK_EQUAL(hosts_of_ranks(job), "n4 n4 n2 n2 n3 n3");
    CHECK_CONTAINS(job.earlier.front().message(), "host n1 (ranks 0-1): lost");
    cluster.stop();
  });
}

TEST(restarts_leave_a_host_at_its_second_failure_and_go_back_to_it_only_for_a_lost_one) {
  Cluster cluster(1, {.hosts = 3});
  const Script script = with_odd_one(0, {step::Exit{9, 2}, step::Sleep{10s}}, all_do({step::Sleep{10s}}));
  const Outcome& job = cluster.submit(script, {.count = 4}, with_restarts(5));
  cluster.time().advance(5s);
  CHECK_EQUAL(job.earlier.size(), 2U);
  CHECK(job.earlier.front().replaced.empty());
  CHECK_EQUAL(hosts_of_ranks(job), "n3 n3 n2 n2");
  cluster.host(2).kill();
  CHECK_EQUAL(cluster.finish(job).message(), "");
  CHECK_EQUAL(hosts_of_ranks(job), "n3 n3 n1 n1");
}

TEST(restarts_take_one_for_a_host_that_is_lost_together_with_another_below_it) {
  Blueprint blueprint = deep_tree();
  blueprint.slots = 1;
  Cluster cluster(1, blueprint);
  const Outcome& job = cluster.submit(all_do({step::Sleep{10s}}), {.count = 5}, with_restarts(1));
  cluster.time().advance(5s);
  cluster.host(1).kill();
  cluster.host(2).kill();
  CHECK_EQUAL(cluster.finish(job).message(), "");
  CHECK_EQUAL(hosts_of_ranks(job), "n6 n7 n3 n4 n5");
}

TEST(restarts_keep_the_slots_from_a_job_that_waits) {
  Cluster cluster(1, {.hosts = 2, .standing = true});
  const Outcome& job = cluster.submit(failing(3, 3), {.count = 4}, with_restarts(3));
  const Outcome& waiting = cluster.submit(all_do({}), {.count = 1});
  CHECK_EQUAL(cluster.finish(waiting).message(), "");
  CHECK_EQUAL(job.earlier.size(), 3U);
  CHECK(job.finished && job.finished_at <= waiting.started.value());
}

TEST(restarts_do_not_follow_an_interrupt_that_comes_while_the_failed_attempt_ends) {
  Cluster cluster(1, {.hosts = 2, .standing = true});
  const Script script =
      with_odd_one(0, {step::Sleep{1s}, step::Exit{9}}, all_do({step::IgnoreTermination{}, step::Sleep{1h}}));
  const Outcome& job = cluster.submit(script, {.count = 4}, with_restarts(3));
  cluster.time().advance(2s);
  cluster.ask(client::Interrupt{Error("interrupted", {}, status::signalled + SIGINT)});
  CHECK_EQUAL(cluster.finish(job).status(), 130);
  CHECK(job.earlier.empty());
  CHECK_EQUAL(job.survived.at(0).status(), 9);
  CHECK_EQUAL(cluster.finish(cluster.submit(all_do({}), {.count = 4})).message(), "");
}

TEST(restarts_wait_for_a_client_that_is_suspended) {
  Cluster cluster(1, {.hosts = 2});
  const Outcome& job = cluster.submit(all_do({step::Sleep{2s}, step::Exit{9, 1}}), {}, with_restarts(1));
  cluster.time().advance(1s);
  cluster.ask(client::Forward{SIGSTOP});
  cluster.time().advance(60s);
  CHECK(job.earlier.empty() && !job.finished);
  cluster.ask(client::Forward{SIGCONT});
  CHECK_EQUAL(cluster.finish(job).message(), "");
}

TEST(restarts_share_one_time_limit) {
  Cluster cluster(1, {.hosts = 2});
  client::Submit request = with_restarts(100);
  request.timeout = 10s;
  const Outcome& job = cluster.submit(all_do({step::Sleep{3s}, step::Exit{9}}), {}, request);
  CHECK_EQUAL(cluster.finish(job).status(), status::timeout);
  CHECK_EQUAL(job.earlier.size(), 3U);
}

TEST(restarts_follow_the_failure_of_a_spawned_job) {
  Cluster cluster(1, {.hosts = 2});
  const auto child = cluster.install(all_do({step::Sleep{1s}, step::Exit{9, 1}}));
  const Outcome& job = cluster.submit(all_do({step::Spawn{child}, step::Sleep{5s}}), {.count = 1}, with_restarts(1));
  CHECK_EQUAL(cluster.finish(job).message(), "");
  CHECK_CONTAINS(job.earlier.front().message(), "of spawned job 2");
  CHECK_EQUAL(job.spawned.size(), 1U);
}

}  // namespace
}  // namespace muster::test::whole_cluster
