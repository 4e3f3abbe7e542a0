// Whole launches on the simulator. A failure names the seed that replays it.
#include "test/sim/cluster/cluster.hpp"

#include <csignal>
#include <muster/pmi.hpp>

#include "test/support/check.hpp"

namespace muster::test::whole_cluster {
namespace {

using namespace sim;
using namespace std::chrono_literals;
namespace client = protocol::client;

/// Three levels: n1, n5 and n9 are the head's children, and n2 to n4 are n1's.
Blueprint deep_tree(bool standing = false) {
  return {.hosts = 13, .standing = standing, .parameters = {{"runtime_fan_out", "3"}}};
}

Script mpi_program(std::uint32_t lines = 3) {
  return all_do(
      {step::Initialize{}, step::Fence{}, step::Print{lines}, step::Fence{}, step::Fence{false}, step::Finalize{}});
}

Script with_odd_one(Rank odd, const std::vector<Step>& its_steps, const Script& others) {
  return [=](Rank rank) { return rank == odd ? its_steps : others(rank); };
}

void check_output(const Outcome& outcome, std::uint32_t ranks, std::uint32_t lines) {
  CHECK_EQUAL(outcome.output.size(), ranks);
  for (const auto& [rank, text] : outcome.output) {
    std::string expected;
    for (std::uint32_t line = 0; line < lines; ++line) expected += line_of(rank, line);
    CHECK_EQUAL(text.size(), expected.size());
    CHECK(text == expected);
  }
}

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
  // That n2 waits in the second fence is heard only when the child has gone.
  cluster.time().advance(1500ms);
  cluster.network.stall(cluster.head().node, cluster.host(2).node, 5s);
  CHECK_EQUAL(cluster.finish(child).message(), "");
  CHECK_EQUAL(cluster.finish(parent).message(), "");
  cluster.stop();
}

// ---- Hosts that fail

TEST(cluster_ends_promptly_whichever_host_fails_at_whatever_moment) {
  for_seeds(60, [](std::uint64_t seed) {
    Cluster cluster(seed, deep_tree());
    Chance& chance = cluster.network.chance();
    const Script script = all_do({step::Fence{}, step::Print{5}, step::Sleep{20ms}, step::Fence{}, step::Sleep{24h}});
    const Outcome& outcome = cluster.submit(script);
    cluster.time().advance(chance.up_to(400ms));
    Computer& victim = cluster.host(1 + chance.below(13));
    const bool freezes = chance.one_in(2);
    freezes ? victim.node.freeze() : victim.kill();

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

// ---- Standing daemons

TEST(cluster_fails_the_queue_when_no_host_is_left) {
  Cluster cluster(1, {.hosts = 1, .standing = true});
  cluster.await_hosts();
  cluster.submit(all_do({step::Sleep{24h}}));
  const Outcome& queued = cluster.submit(all_do({}));
  cluster.time().advance(1s);
  cluster.host(1).kill();
  CHECK_EQUAL(cluster.finish(queued).message(), "all hosts were lost");
  CHECK_EQUAL(queued.status(), 125);
  cluster.stop();
}

TEST(cluster_outlives_a_mapper_that_throws) {
  struct Clumsy final : Rmaps {
    Refusal declines(const MapPolicy& policy) override { return policy.by == "node" ? Refusal() : "not by node"; }
    Mapping map(const MapRequest& /*request*/) override { throw std::out_of_range("no such host"); }
  };
  static constexpr ComponentDescriptor clumsy = describe_component<Clumsy>("clumsy", {.priority = 99});
  Cluster cluster(1, {.standing = true}, [](Cluster& built) { built.catalog().add(clumsy); });
  CHECK_CONTAINS(cluster.finish(cluster.submit(all_do({}), {.map_by = "node"})).message(), "no such host");
  CHECK_EQUAL(cluster.finish(cluster.submit(all_do({}))).message(), "");
  cluster.stop();
}

/// Throws what is no exception, at the moment that its job's size names.
struct ThrowingPmi final : Pmi {
  enum Moment : std::uint8_t { never = 1, in_serve, in_prepare, in_launched, in_exited, in_reply };

  struct Session final : PmiSession {
    Session(const Job& job, PmiServices& services) : moment(job.size()) {
      at(in_serve);
      services.list_jobs([this](const auto& /*jobs*/) { at(in_reply); });
    }
    void at(Moment now) const {
      if (now == moment) throw 42;
    }
    void prepare(Rank /*rank*/, Command& /*command*/) override { at(in_prepare); }
    void launched(Rank /*rank*/) override { at(in_launched); }
    void exited(Rank /*rank*/) override { at(in_exited); }
    std::uint32_t moment;
  };

  std::unique_ptr<PmiSession> serve(const Job& job, PmiServices& services) override {
    return std::make_unique<Session>(job, services);
  }
};

TEST(cluster_fails_only_the_job_in_which_a_pmi_component_throws) {
  static constexpr ComponentDescriptor throwing = describe_component<ThrowingPmi>("throwing", {});
  Cluster cluster(1, {.standing = true, .parameters = {{"pmi", "simulated,throwing"}}},
                  [](Cluster& built) { built.catalog().add(throwing); });
  const Outcome& bystander = cluster.submit(all_do({step::Sleep{1min}}), {.count = ThrowingPmi::never});
  for (std::uint32_t moment = ThrowingPmi::in_serve; moment <= ThrowingPmi::in_reply; ++moment) {
    const Outcome& outcome = cluster.finish(cluster.submit(all_do({step::Sleep{1s}}), {.count = moment}));
    CHECK_CONTAINS(outcome.message(), "the pmi component throwing failed");
    CHECK_EQUAL(outcome.status(), 125);
  }
  CHECK_EQUAL(cluster.finish(bystander).message(), "");
  cluster.stop();
}

TEST(cluster_names_a_plm_that_throws_and_does_without_such_a_transport) {
  struct ThrowingPlm final : Plm {
    bool launches_trees() const override { throw std::logic_error("no idea"); }
    std::unique_ptr<Agents> launch(DaemonLaunch /*launch*/) override { throw std::logic_error("no agent"); }
  };
  struct ThrowingTransport final : Transport {
    struct Port final : Listener {
      std::vector<std::string> addresses() const override { return {"nowhere"}; }
    };
    std::unique_ptr<Listener> listen(AcceptHandler /*on_accept*/) override { return std::make_unique<Port>(); }
    Handle connect(const std::string& /*address*/, ConnectHandler /*on_done*/) override { throw std::bad_alloc(); }
  };
  static constexpr ComponentDescriptor plm = describe_component<ThrowingPlm>("throwing", {});
  static constexpr ComponentDescriptor transport = describe_component<ThrowingTransport>("throwing", {.priority = 200});

  Cluster failing(1, {.parameters = {{"plm", "throwing"}}}, [](Cluster& built) { built.catalog().add(plm); });
  CHECK_CONTAINS(failing.finish(failing.submit(all_do({}))).message(), "the plm component throwing failed: no agent");
  failing.stop();
  Cluster working(1, {.parameters = {{"transport", "throwing,virtual"}}},
                  [](Cluster& built) { built.catalog().add(transport); });
  check_output(working.finish(working.submit(mpi_program())), 8, 3);
  working.stop();
}

TEST(cluster_tells_later_jobs_of_a_lost_host) {
  Cluster cluster(1, {.standing = true});
  cluster.await_hosts();
  cluster.host(2).kill();
  cluster.time().advance(2s);
  const Outcome& named = cluster.finish(cluster.submit(all_do({}), {.hosts = {"n1,n2"}}));
  CHECK_CONTAINS(named.message(), "host n2 was lost: its daemon has died");
  CHECK_EQUAL(named.status(), 125);
  CHECK_CONTAINS(cluster.finish(cluster.submit(all_do({}), {.count = 8})).message(), "host n2 was lost");
  CHECK_EQUAL(cluster.finish(cluster.submit(all_do({}))).message(), "");
  CHECK_CONTAINS(cluster.log, "this job has fewer ranks, since host n2 was lost");
  cluster.log.clear();
  CHECK_EQUAL(cluster.finish(cluster.submit(all_do({}), {.hosts = {"^n3"}})).message(), "");
  CHECK_CONTAINS(cluster.log, "this job has fewer ranks, since host n2 was lost");
  cluster.stop();
}

TEST(cluster_starts_no_job_that_was_suspended_in_the_queue) {
  Cluster cluster(1, {.standing = true});
  cluster.await_hosts();
  const Outcome& first = cluster.submit(all_do({step::Sleep{1s}}));
  const Outcome& queued = cluster.submit(all_do({}));
  cluster.time().advance(100ms);
  cluster.ask(client::Forward{SIGSTOP});
  cluster.time().advance(1min);
  CHECK(first.finished && !queued.started);
  cluster.ask(client::Forward{SIGCONT});
  CHECK_EQUAL(cluster.finish(queued).message(), "");
  cluster.stop();
}

/// A job that ends by itself, or has a time limit, in one of the ways that jobs do.
const Outcome& submit_any_job(Cluster& cluster) {
  Chance& chance = cluster.network.chance();
  const std::vector<Script> scripts{all_do({}),
                                    mpi_program(),
                                    with_odd_one(1, {step::Exit{5}}, mpi_program()),
                                    with_odd_one(0, {}, mpi_program()),
                                    all_do({step::Fence{}, step::Sleep{chance.up_to(2s)}, step::Fence{}}),
                                    all_do({step::IgnoreTermination{}, step::Sleep{24h}})};
  const std::uint32_t kind = chance.below(scripts.size());
  client::Submit request{.spec = {.keep_going = chance.one_in(3)}, .timing = chance.one_in(4)};
  if (kind == scripts.size() - 1 || chance.one_in(4)) request.timeout = 1ms + chance.up_to(1s);
  return cluster.submit(scripts[kind], {.count = 1 + chance.below(12), .map_by = chance.one_in(2) ? "node" : ""},
                        request);
}

TEST(cluster_ends_every_job_and_frees_its_slots_whatever_happens) {
  for_seeds(10, [](std::uint64_t seed) {
    Cluster cluster(seed, deep_tree(seed % 2 == 0));
    Chance& chance = cluster.network.chance();
    std::vector<const Outcome*> jobs{&submit_any_job(cluster)};
    cluster.await_hosts();
    IdSet failed;
    for (int turn = 0; turn < 30; ++turn) {
      jobs.push_back(&submit_any_job(cluster));
      cluster.time().advance(chance.up_to(chance.one_in(2) ? 2ms : 500ms));
      if (chance.one_in(15)) cluster.ask(client::Interrupt{Error("interrupted", {}, 128 + SIGINT), chance.one_in(2)});
      const std::uint32_t host = 1 + chance.below(13);
      if (!chance.one_in(12) || failed.size() == 4 || failed.contains(host)) continue;
      failed.insert(host);
      chance.one_in(3) ? cluster.host(host).node.freeze() : cluster.host(host).kill();
    }
    for (const Outcome* job : jobs) cluster.finish(*job);

    cluster.time().advance(2min);
    const Outcome& last = cluster.finish(cluster.submit(mpi_program()));
    CHECK_EQUAL(last.message(), "");
    CHECK_EQUAL(last.output.size(), 2 * (13 - failed.size()));
    for (const std::uint32_t host : failed) cluster.host(host).node.thaw();
    cluster.stop();
  });
}

TEST(cluster_answers_a_dry_run_while_all_slots_are_busy) {
  Cluster cluster(1, {.standing = true});
  cluster.await_hosts();
  const Outcome& busy = cluster.submit(all_do({step::Sleep{24h}}));
  CHECK_EQUAL(cluster.finish(cluster.submit(all_do({}), {.count = 8}, {.dry_run = true})).message(), "");
  CHECK_EQUAL(cluster.finish(cluster.submit(all_do({}), {.count = 9}, {.dry_run = true})).status(), 2);
  CHECK(!busy.finished);
  cluster.stop();
}

TEST(cluster_loses_no_byte_when_a_relaying_host_dies) {
  for_seeds(12, [](std::uint64_t seed) {
    Cluster cluster(seed, deep_tree(true));
    cluster.await_hosts();
    const Script script = with_odd_one(0, {step::Echo{}}, all_do({step::Print{1500}}));
    client::Submit request;
    request.spec.streams.input = protocol::StreamOptions::Input::one_rank;
    const Outcome& outcome = cluster.submit(script, {.hosts = {"n11:2,n13:1"}}, request);
    CHECK(cluster.time().run_until([&] { return outcome.started.has_value(); }));
    for (std::uint32_t line = 0; line < 1500; ++line) cluster.ask(client::Input{outcome.ticket, line_of(0, line)});
    cluster.ask(client::Input{outcome.ticket, {}});

    cluster.time().advance(cluster.network.chance().up_to(8ms));
    Computer& relay = cluster.host(seed % 4 == 0 ? 12 : 9);
    seed % 3 == 0 ? relay.node.freeze() : relay.kill();
    CHECK_EQUAL(cluster.finish(outcome).message(), "");
    check_output(outcome, 3, 1500);
    CHECK_EQUAL(outcome.input_taken, outcome.output.at(0).size());

    cluster.time().advance(1min);
    CHECK_EQUAL(cluster.finish(cluster.submit(mpi_program())).output.size(), 24U);
    relay.node.thaw();
    cluster.stop();
  });
}

TEST(cluster_bounds_what_waits_for_a_stalled_reader) {
  Cluster cluster(1, deep_tree());
  cluster.stall_reader(true);
  const Outcome& outcome = cluster.submit(all_do({step::Print{400}}));
  cluster.time().advance(10min);
  std::size_t waiting = 0;
  for (const auto& rank : outcome.output) waiting += rank.second.size();
  CHECK(!outcome.finished && waiting > 0 && waiting <= std::size_t{4} << 20);
  cluster.stall_reader(false);
  check_output(cluster.finish(outcome), 26, 400);
  cluster.stop();
}

TEST(cluster_lets_small_jobs_pass_a_large_one_but_not_for_ever) {
  Cluster cluster(1, {.standing = true});
  cluster.await_hosts();
  const Script a_second = all_do({step::Sleep{1s}});
  cluster.submit(a_second, {.count = 1});
  const Outcome& large = cluster.submit(a_second, {.count = 8});
  CHECK_EQUAL(cluster.finish(cluster.submit(a_second, {.count = 9})).status(), 2);
  std::vector<const Outcome*> small;
  for (int count = 0; count < 200; ++count) {
    small.push_back(&cluster.submit(a_second, {.count = 1}));
    cluster.time().advance(200ms);
  }
  cluster.finish(*small.back());
  CHECK(small[3]->started < large.started);
  CHECK(large.started < small[20]->started);
  cluster.stop();
}

TEST(cluster_second_interrupt_needs_no_grace_and_no_reader) {
  Cluster cluster(1, deep_tree());
  cluster.stall_reader(true);
  const Outcome& outcome = cluster.submit(all_do({step::IgnoreTermination{}, step::Print{100'000}}));
  cluster.time().advance(1s);
  for (const bool at_once : {false, true})
    cluster.ask(client::Interrupt{Error("interrupted", {}, 128 + SIGINT), at_once});
  cluster.time().advance(100ms);
  CHECK_EQUAL(outcome.status(), 130);
  cluster.stop();
}

}  // namespace
}  // namespace muster::test::whole_cluster
