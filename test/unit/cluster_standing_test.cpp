// Standing daemons and their queue, on the simulator.
#include <csignal>
#include <muster/pmi.hpp>

#include "test/unit/whole_cluster.hpp"

namespace muster::test::whole_cluster {
namespace {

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

  struct ThrowingSession final : PmiSession {
    ThrowingSession(const Job& job, PmiServices& services) : moment(job.size()) {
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
    return std::make_unique<ThrowingSession>(job, services);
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
      if (chance.one_in(3)) {
        cluster.host(host).node.freeze();
      } else {
        cluster.host(host).kill();
      }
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
