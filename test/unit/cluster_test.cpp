// Whole launches on the simulator, and ranks that fail in them.
#include "test/unit/whole_cluster.hpp"

namespace muster::test::whole_cluster {
namespace {

TEST(cluster_runs_a_job_by_every_algorithm_over_stalling_links) {
  for (const char* algorithm : {"direct", "ring", "bruck", "rcd,ring"}) {
    for_seeds(6, [&](std::uint64_t seed) {
      Blueprint blueprint{.hosts = static_cast<std::uint32_t>(seed * seed), .parameters = {{"grpcomm", algorithm}}};
      blueprint.parameters.emplace_back("runtime_fan_out", concat(1 + seed % 4));
      blueprint.parameters.emplace_back("runtime_max_side_links", seed % 3 == 0 ? "1" : "160");
      Cluster cluster(seed, blueprint);
      cluster.network.stall_at_random(40, 1500ms);
      const Outcome& outcome = cluster.finish(cluster.submit(mpi_program()));
      CHECK_EQUAL(outcome.message(), "");
      check_output(outcome, blueprint.hosts * 2, 3);
      cluster.stop();
      CHECK_EQUAL(cluster.log, "");
    });
  }
}

TEST(cluster_timing_names_the_host_that_holds_each_stage_up) {
  Cluster cluster(1, deep_tree());
  const Script late_on_n3 = with_odd_one(5, {step::Sleep{10s}, step::Fence{}}, all_do({step::Fence{}}));
  const Script long_on_n7 = with_odd_one(12, {step::Fence{}, step::Sleep{20s}}, late_on_n3);
  const auto stages = cluster.finish(cluster.submit(long_on_n7, {}, {.timing = true})).stages;
  const client::Stage& fence = stages.at("fence 1");
  CHECK_EQUAL(fence.slowest_host, "n3");
  CHECK(fence.whole.length() > 9s && fence.slowest.length() < 1s);
  CHECK_EQUAL(stages.at("run").slowest_host, "n7");
  CHECK(stages.at("run").slowest.length() > 29s);
  CHECK(stages.at("exit").whole.length() > 19s && stages.at("exit").slowest.length() < 1s);
  cluster.stop();
}

TEST(cluster_replays_a_seed) {
  auto trace = [](std::uint64_t seed) {
    Cluster cluster(seed, deep_tree());
    cluster.network.stall_at_random(20, 100ms);
    cluster.finish(cluster.submit(mpi_program()));
    return concat(cluster.time().now().count(), ' ', cluster.head().node.received.bytes);
  };
  CHECK_EQUAL(trace(7), trace(7));
  CHECK(trace(7) != trace(8));
}

TEST(cluster_head_hears_from_its_children_and_not_from_every_host) {
  auto messages_at_head = [](std::uint32_t hosts, bool flat_launch) {
    Blueprint blueprint{.hosts = hosts, .parameters = {{"runtime_fan_out", "4"}, {"grpcomm_direct_fan_out", "4"}}};
    blueprint.flat_launch = flat_launch;
    Cluster cluster(1, blueprint);
    cluster.await_hosts();
    cluster.time().advance(10ms);
    Node& head = cluster.head().node;
    CHECK_EQUAL(head.connections().size(), 4U);
    head.sent = head.received = {};
    CHECK_EQUAL(cluster.finish(cluster.submit(mpi_program(0))).message(), "");
    return head.received.messages + head.sent.messages;
  };
  CHECK_EQUAL(messages_at_head(340, false), messages_at_head(20, false));
  CHECK_EQUAL(messages_at_head(340, true), messages_at_head(20, false));
}

TEST(cluster_fails_at_once_when_every_algorithm_declines) {
  Cluster cluster(1, {.hosts = 3, .parameters = {{"grpcomm", "rcd"}}});
  CHECK_CONTAINS(cluster.finish(cluster.submit(mpi_program())).message(), "power of two");
  CHECK(cluster.time().now() < 1s);
  cluster.stop();
}

// ---- Ranks that fail

TEST(cluster_reports_the_first_failure_and_kills_a_stubborn_rank_after_the_grace_period) {
  Cluster cluster(1, deep_tree());
  const Script stubborn = all_do({step::IgnoreTermination{}, step::Sleep{24h}});
  const Outcome& outcome = cluster.finish(cluster.submit(with_odd_one(7, {step::Sleep{1s}, step::Exit{9}}, stubborn)));
  CHECK_EQUAL(outcome.message(), "rank 7 on n4: program0 exited with status 9");
  CHECK_EQUAL(outcome.status(), 9);
  CHECK(cluster.time().now() > 4s && cluster.time().now() < 5s);
  cluster.stop();
}

TEST(cluster_finds_a_rank_that_others_wait_for_in_vain) {
  const std::vector<std::pair<std::vector<Step>, const char*>> cases{
      {{}, "without joining the wire-up"},
      {{step::Sleep{10s}}, "without joining the wire-up"},
      {{step::Initialize{}, step::Fence{}}, "without finalizing"},
      {{step::Initialize{}, step::Fence{}, step::Finalize{}}, "without joining a fence"}};
  for (const auto& [steps, cause] : cases) {
    for_seeds(3, [&, &its_steps = steps, &expected = cause](std::uint64_t seed) {
      Cluster cluster(seed, deep_tree());
      const Outcome& outcome = cluster.finish(cluster.submit(with_odd_one(25, its_steps, mpi_program())));
      CHECK_CONTAINS(outcome.message(), concat("rank 25 on n13: program0 exited ", expected));
      CHECK_EQUAL(outcome.status(), 1);
      CHECK(cluster.time().now() < (its_steps.size() == 1 ? 11s : 1s));
      cluster.stop();
    });
  }
}

TEST(cluster_judges_a_rank_only_when_its_last_messages_are_read) {
  const Script victim = all_do({step::Sleep{1s}, step::Exit{9}});
  const Script leaver = with_odd_one(0, {step::Initialize{}}, victim);
  const std::vector<std::tuple<Script, Duration, std::string>> cases{
      {mpi_program(), 5s, ""},
      {leaver, 5s, "rank 0 on n1: program0 exited without finalizing"},
      {mpi_program(), 1h, "did not read the last messages of rank"}};
  for (const auto& [script, reading_time, cause] : cases) {
    Cluster cluster(1, {.hosts = 1, .slots = 2});
    cluster.host(1).reading_time = reading_time;
    const Outcome& outcome = cluster.finish(cluster.submit(script));
    CHECK_CONTAINS(outcome.message(), cause);
    CHECK_EQUAL(outcome.status() == 0, cause.empty());
    cluster.stop();
  }
}

TEST(cluster_does_not_wait_for_last_messages_once_the_job_has_failed) {
  Cluster cluster(1, {.hosts = 2, .slots = 1});
  cluster.host(1).reading_time = 1h;
  const Script script =
      with_odd_one(1, {step::Sleep{1s}, step::Exit{9}}, all_do({step::Initialize{}, step::Finalize{}}));
  CHECK_EQUAL(cluster.finish(cluster.submit(script)).message(), "rank 1 on n2: program0 exited with status 9");
  CHECK(cluster.time().now() < 2s);
  cluster.stop();
}

TEST(cluster_keeps_going_and_fails_the_fence_that_needs_a_dead_rank) {
  for_seeds(5, [](std::uint64_t seed) {
    Cluster cluster(seed, deep_tree());
    const Script others = all_do({step::Fence{}, step::Print{2}, step::Fence{}});
    const Script script = with_odd_one(3, {step::Fence{}, step::Print{2}, step::Exit{5}}, others);
    const Outcome& outcome = cluster.finish(cluster.submit(script, {}, {.spec = {.keep_going = true}}));
    CHECK_EQUAL(outcome.status(), 5);
    CHECK_EQUAL(outcome.survived.size(), 26U);
    CHECK_EQUAL(outcome.survived.back().status(), failed_fence);
    check_output(outcome, 26, 2);
    cluster.stop();
  });
}

TEST(cluster_timeout_names_who_has_not_joined) {
  Cluster cluster(1, deep_tree());
  const Outcome& outcome = cluster.submit(with_odd_one(4, {step::Sleep{24h}}, mpi_program()), {}, {.timeout = 90s});
  CHECK_EQUAL(cluster.finish(outcome).message(),
              "the job timed out after 90 s; still running: ranks 0-25 on n[1-13]; "
              "had not joined the open fence: rank 4 on n3");
  CHECK_EQUAL(outcome.status(), 124);
  cluster.stop();
}

TEST(cluster_blames_nobody_for_late_news_of_a_fence_with_a_job_that_has_ended) {
  Cluster cluster(1, {.hosts = 3, .slots = 1, .standing = true});
  cluster.await_hosts();
  const auto meeting = [](JobId other, Duration pause, Duration rest) -> std::vector<Step> {
    return {step::Sleep{1s}, step::Meet{other}, step::Sleep{pause}, step::Meet{other}, step::Sleep{rest}};
  };
  const Script script = with_odd_one(1, meeting(2, 1s, 10s), all_do(meeting(2, 2s, 10s)));
  const Outcome& parent = cluster.submit(script, {.hosts = {"n1,n2"}});
  const Outcome& child = cluster.submit(all_do(meeting(1, 2s, 0s)), {.hosts = {"n3"}});
  // The news that n2 waits in the second fence arrives only when the child has gone.
  cluster.time().advance(1500ms);
  cluster.network.stall(cluster.head().node, cluster.host(2).node, 5s);
  CHECK_EQUAL(cluster.finish(child).message(), "");
  CHECK_EQUAL(cluster.finish(parent).message(), "");
  cluster.stop();
}

}  // namespace
}  // namespace muster::test::whole_cluster
