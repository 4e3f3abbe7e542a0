// What pmi components get beyond the wire-up, on the simulator: fault tolerance, calls to the head, and spawn keys.
#include <csignal>

#include "test/unit/placing.hpp"
#include "test/unit/whole_cluster.hpp"

namespace muster::test::whole_cluster {
namespace {

using Steps = std::vector<Step>;

client::Submit fault_tolerant() { return {.spec = {.keep_going = true, .fault_tolerant = true}}; }

/// Each rank's steps.
Script ranks_do(const std::vector<Steps>& steps) {
  return [steps](Rank rank) { return steps.at(rank); };
}

step::Call spawn_with(const std::string& program, std::uint32_t count, const std::vector<NamedValue>& keys) {
  return {pmi_call::Spawn{.programs = {{.arguments = {program}, .count = count}}, .keys = {keys}}};
}

step::Call dismiss(JobId job, Rank rank) { return {pmi_call::Signal{{{job, IdSet::of(rank)}}, SIGKILL, true}}; }

// ---- Fault tolerance

TEST(cluster_with_fault_tolerance_gives_the_status_of_the_survivors) {
  const Steps lost{step::Initialize{}, step::Exit{5}};
  const auto survivor = [](int code) {
    return Steps{step::Initialize{}, step::Sleep{1s}, step::Finalize{}, step::Exit{code}};
  };
  const Steps aborting{step::Sleep{1s}, step::Inspect{[](const Job&, auto& services) { services.aborted(1, 9, ""); }}};
  const std::vector<std::tuple<Steps, Steps, int>> cases{
      {lost, survivor(0), 0}, {{step::Exit{5}}, {step::Sleep{1s}}, 0},
      {lost, survivor(3), 3}, {survivor(3), survivor(0), 3},
      {lost, aborting, 9},    {lost, {step::Sleep{1s}, step::Exit{6}}, 5}};
  for (const auto& [first, second, status] : cases) {
    Cluster cluster(1, {.hosts = 2, .slots = 1});
    const Outcome& outcome = cluster.finish(cluster.submit(ranks_do({first, second}), {}, fault_tolerant()));
    CHECK_EQUAL(outcome.status(), status);
    CHECK_CONTAINS(outcome.survived.at(0).what(), "rank 0 on n1");
    cluster.stop();
  }
}

TEST(cluster_with_fault_tolerance_respawns_into_the_slot_of_a_lost_rank) {
  Cluster cluster(1, {.hosts = 3, .slots = 1, .standing = true});
  const step::Spawn respawn{cluster.install(all_do({step::Sleep{1s}, step::Exit{4}}))};
  // The first spawn waits for its slot.
  const Script script =
      ranks_do({{respawn, step::Sleep{5s}, respawn}, {step::Sleep{2s}, step::Exit{5}}, {step::Sleep{20s}}});
  const Outcome& outcome = cluster.finish(cluster.submit(script, {}, fault_tolerant()));
  CHECK_EQUAL(outcome.message(), "");
  CHECK_EQUAL(outcome.survived.size(), 3U);
  CHECK_EQUAL(hosts_of_ranks(outcome.spawned.back()), "n2");
  CHECK_EQUAL(cluster.host(3).heard, "job 1: lost 2.0\njob 1: lost 3.0\n");
  // No slot was freed twice, or not at all.
  CHECK_EQUAL(hosts_of_ranks(cluster.finish(cluster.submit(all_do({})))), "n1 n2 n3");
  cluster.stop();
}

TEST(cluster_with_fault_tolerance_tells_a_child_of_a_lost_host_and_spawns_after_it) {
  for_seeds(4, [](std::uint64_t seed) {
    Cluster cluster(seed, {.hosts = 4, .slots = 1});
    const step::Spawn spawn{cluster.install(all_do({step::Sleep{5min}}))};
    const Script script = with_odd_one(0, {spawn, step::Sleep{2min}, spawn}, all_do({step::Sleep{24h}}));
    const Outcome& outcome = cluster.submit(script, {.count = 2}, fault_tolerant());
    cluster.time().advance(5s);
    cluster.host(2).kill();
    CHECK_EQUAL(cluster.finish(outcome).message(), "");
    CHECK_EQUAL(outcome.survived.size(), 1U);
    CHECK_EQUAL(cluster.host(3).heard, "job 2: lost 1.1\n");
    CHECK_EQUAL(hosts_of_ranks(outcome.spawned.back()), "n4");
    cluster.stop();
  });
}

TEST(cluster_that_only_keeps_going_frees_no_slot_and_tells_no_relative) {
  Cluster cluster(1, {.hosts = 3, .slots = 1});
  const step::Spawn spawn{cluster.install(all_do({step::Sleep{1min}}))};
  const Script script = ranks_do({{spawn, spawn}, {step::Sleep{2s}, step::Exit{5}}});
  CHECK_EQUAL(cluster.finish(cluster.submit(script, {.count = 2}, {.spec = {.keep_going = true}})).status(), 5);
  CHECK_CONTAINS(cluster.log, "no room for the spawned job");
  CHECK_EQUAL(cluster.host(3).heard, "");
  cluster.stop();
}

// ---- What a session is told of its job

TEST(cluster_numbers_ranks_across_jobs_and_reuses_node_ranks) {
  Cluster cluster(1, {.hosts = 2, .slots = 4});
  std::map<JobId, std::string> seen;
  const step::Inspect note{[&seen](const Job& job, ExtendedPmiServices& /*services*/) {
    const auto* details = job.extension<JobDetails>();
    seen[job.id()] = concat("from ", details->rank_offset(), ':');
    for (std::uint32_t host = 0; host < job.host_count(); ++host)
      seen[job.id()] += concat(' ', job.host_name(host), '+', details->first_node_rank(host));
  }};
  const auto brief = cluster.install(all_do({note, step::Sleep{2s}}));
  const auto lasting = cluster.install(all_do({note, step::Sleep{1min}}));
  const Steps parent{note,
                     step::Spawn{brief, 1, "n1"},
                     step::Spawn{lasting, 2, "n1,n2"},
                     step::Sleep{10s},
                     step::Spawn{brief, 2, "n1:2"},
                     step::Spawn{lasting, 1, "n1"}};
  CHECK_EQUAL(cluster.finish(cluster.submit(all_do(parent), {.count = 1})).message(), "");
  CHECK_EQUAL(seen[1], "from 0: n1+0");
  CHECK_EQUAL(seen[2], "from 1: n1+1");
  CHECK_EQUAL(seen[3], "from 2: n1+2 n2+0");
  CHECK_EQUAL(seen[4], "from 4: n1+3");
  CHECK_EQUAL(seen[5], "from 6: n1+1");
  cluster.stop();
}

TEST(cluster_tells_a_session_the_policies_that_placed_its_ranks) {
  const auto policies_of = [](const parsing::PlacementOptions& options) {
    Cluster cluster(1, {.hosts = 1});
    std::string seen;
    const step::Inspect note{[&seen](const Job& /*job*/, ExtendedPmiServices& services) {
      const auto program = services.program(0);
      seen = concat(program.map_by, ' ', program.rank_by, ' ', program.bind_to);
    }};
    cluster.finish(cluster.submit(all_do({note}), options));
    cluster.stop();
    return seen;
  };
  CHECK_EQUAL(policies_of({.count = 1}), "slot slot none");
  CHECK_EQUAL(policies_of({.count = 2}), "slot slot core");
  CHECK_EQUAL(policies_of({.map_by = "NODE", .bind_to = "none"}), "node node none");
  CHECK_EQUAL(policies_of({.per_host = 1}), "ppr:1:node fill none");
}

TEST(cluster_drops_the_topology_for_a_job_that_has_ended) {
  Cluster cluster(1, {.hosts = 1, .standing = true, .blocking_time = 1min});
  std::vector<std::string> replies;
  const step::Inspect ask{[&replies](const Job& job, ExtendedPmiServices& services) {
    services.topology([&replies, id = job.id()](const Result<std::string>& path) {
      replies.push_back(concat(id, ": ", path.ok() ? path.value() : path.error().what()));
    });
  }};
  cluster.finish(cluster.submit(all_do({ask}), {.count = 1}));
  cluster.finish(cluster.submit(all_do({ask, step::Sleep{2min}}), {.count = 1}));
  CHECK_EQUAL(join(replies, "|"), "2: cannot discover this host's topology: a simulated host has no topology");
  cluster.stop();
}

// ---- Events, signals and warnings

TEST(cluster_notifies_a_family_or_the_jobs_named_before_it_answers) {
  Cluster cluster(1, {.hosts = 4, .slots = 1, .standing = true});
  cluster.submit(all_do({step::Sleep{1min}}), {.hosts = {"n4"}});
  const step::Inspect check{[&cluster](const Job& /*job*/, ExtendedPmiServices& /*services*/) {
    CHECK_EQUAL(cluster.host(1).heard, "job 2: family\n");
    CHECK_EQUAL(cluster.host(3).heard, "job 3: family\n");
    CHECK_EQUAL(cluster.host(4).heard, "job 1: stranger\n");
  }};
  IdSet one_and_none = IdSet::of(1);
  one_and_none.insert(99);
  const Steps steps{step::Spawn{cluster.install(all_do({step::Sleep{5s}})), 1, "n3"},
                    step::Call{pmi_call::Notify{{}, "family"}}, step::Call{pmi_call::Notify{one_and_none, "stranger"}},
                    check};
  CHECK_EQUAL(cluster.finish(cluster.submit(all_do(steps), {.hosts = {"n1"}})).message(), "");
  cluster.stop();
}

TEST(cluster_signals_only_ranks_that_the_callers_family_has) {
  const std::vector<std::pair<pmi_call::Signal, int>> cases{{{{{2, IdSet::of(1)}, {2, IdSet::of(1)}}, SIGUSR1}, 0},
                                                            {{{{1}}, SIGKILL}, failed_request},
                                                            {{{{2, IdSet::of(2)}}, SIGUSR1}, failed_request},
                                                            {{{{2}}, 0}, failed_request}};
  for (const auto& [signal, status] : cases) {
    Cluster cluster(1, {.hosts = 3, .slots = 1, .standing = true});
    const Outcome& stranger = cluster.submit(all_do({step::Sleep{1min}}), {.count = 1});
    const Script script = ranks_do({{step::Call{signal}}, {step::AwaitSignal{SIGUSR1}, step::Sleep{1s}}});
    Outcome& outcome = cluster.submit(script, {.count = 2});
    CHECK_EQUAL(cluster.finish(outcome).status(), status);
    CHECK_EQUAL(outcome.ranks[1].signals[SIGUSR1], status == 0 ? 1U : 0U);
    CHECK_EQUAL(cluster.finish(stranger).message(), "");
    cluster.stop();
  }
}

TEST(cluster_fails_the_fence_that_waits_for_a_dismissed_rank_and_blames_it_for_nothing) {
  // The dismissed rank still runs, or has exited already.
  for (const Steps& dismissed : {Steps{step::Initialize{}, step::Sleep{24h}}, Steps{}}) {
    Cluster cluster(1, {.hosts = 3, .slots = 1});
    bool has_failed = false;
    const step::Inspect fence{[&has_failed](const Job& /*job*/, ExtendedPmiServices& services) {
      services.entered_fence(0, {});
      services.fence({}, std::nullopt, [&has_failed](const auto& result) { has_failed = !result.ok(); });
    }};
    const Script script =
        ranks_do({{step::Sleep{1s}, dismiss(1, 1), fence, step::Sleep{10s}}, dismissed, {step::Sleep{24h}}});
    const Outcome& outcome = cluster.submit(script, {.count = 2});
    CHECK_EQUAL(cluster.finish(outcome).message(), "");
    CHECK(has_failed);
    CHECK_EQUAL(std::string(outcome.survived.at(0).what()), "rank 1: ended at a rank's request");
    cluster.stop();
  }
}

TEST(cluster_kills_a_dismissed_rank_that_stays_and_fails_a_job_of_which_none_is_left) {
  Cluster cluster(1, {.hosts = 2, .slots = 1});
  const step::Call dismiss_all{pmi_call::Signal{{{1}}, SIGUSR1, true}};
  const Script script = ranks_do({{step::Sleep{1s}, dismiss_all, step::Sleep{24h}}, {step::Sleep{24h}}});
  const Outcome& outcome = cluster.finish(cluster.submit(script));
  CHECK_EQUAL(outcome.status(), 128 + SIGUSR1);
  CHECK_EQUAL(outcome.ranks.at(1).signals.count(SIGKILL), 1U);
  cluster.stop();
}

TEST(cluster_fails_a_childs_fence_with_a_rank_that_was_lost_before_its_start) {
  Cluster cluster(1, {.hosts = 3, .slots = 1});
  const auto child = cluster.install(all_do({step::Meet{1, IdSet::of(1)}, step::Sleep{24h}}));
  // The second spawn needs the slot of the first.
  const Steps parent{step::Sleep{1s}, spawn_with(child, 1, {{"host", "n3"}}),
                     spawn_with(cluster.install(all_do({})), 1, {{"host", "n3"}})};
  const Outcome& outcome = cluster.submit(ranks_do({parent, {step::Exit{5}}}), {.count = 2}, fault_tolerant());
  CHECK_EQUAL(cluster.finish(outcome).message(), "");
  CHECK_EQUAL(outcome.survived.at(1).status(), failed_fence);
  cluster.stop();
}

TEST(cluster_fails_a_fence_with_a_dismissed_rank_of_a_child_on_another_host) {
  Cluster cluster(1, {.hosts = 3, .slots = 1});
  const step::Spawn spawn{cluster.install(all_do({step::Sleep{24h}})), 2};
  const Script script = all_do({spawn, dismiss(2, 1), step::Meet{2, IdSet::of(1)}});
  CHECK_EQUAL(cluster.finish(cluster.submit(script, {.count = 1})).status(), failed_fence);
  cluster.stop();
}

TEST(cluster_shows_each_warning_once_and_not_without_end) {
  Cluster cluster(1, {});
  Steps steps;
  for (int number = 0; number < 100; ++number) steps.emplace_back(step::Call{pmi_call::Warn{concat("w", number)}});
  CHECK_EQUAL(cluster.finish(cluster.submit(all_do(steps))).message(), "");
  CHECK(cluster.log.starts_with("muster: warning: w0\nmuster: warning: w1\n"));
  CHECK_EQUAL(std::ranges::count(cluster.log, '\n'), 65);
  cluster.stop();
}

// ---- Sessions that take their time

TEST(cluster_waits_for_a_session_to_open_and_to_close_but_not_for_ever) {
  const std::vector<std::tuple<Duration, Duration, const char*>> cases{
      {10s, 20s, ""},
      {24h, 0s, "host n2: the pmi component simulated did not open its session within 120 s"},
      {0s, 24h, "host n2: the pmi component simulated did not close its session within 120 s"}};
  for (const auto& [opening, closing, message] : cases) {
    Cluster cluster(1, {.hosts = 2});
    cluster.host(2).opening_time = opening;
    cluster.host(2).closing_time = closing;
    CHECK_EQUAL(cluster.finish(cluster.submit(mpi_program())).message(), message);
    CHECK(cluster.time().now() > 30s);
    cluster.stop();
  }
}

TEST(cluster_starts_no_rank_of_a_job_that_has_failed_while_its_session_opened) {
  Cluster cluster(1, {.hosts = 2, .slots = 1});
  cluster.host(2).opening_time = 10s;
  cluster.host(2).closing_time = 20s;
  const Outcome& outcome = cluster.finish(cluster.submit(all_do({step::Sleep{1s}, step::Exit{3}})));
  CHECK_EQUAL(outcome.status(), 3);
  CHECK_EQUAL(hosts_of_ranks(outcome), "n1");
  CHECK(cluster.time().now() > 20s);
  cluster.stop();
}

// ---- A spawn's info keys

/// The hosts of the children, or else what the user is told. The parent has one of n1's three slots.
std::string spawned_with(std::uint32_t count, const std::vector<NamedValue>& keys) {
  Cluster cluster(1, {.hosts = 3, .slots = 3});
  const Script script = all_do({spawn_with(cluster.install(all_do({})), count, keys)});
  const Outcome& outcome = cluster.finish(cluster.submit(script, {.count = 1}));
  cluster.stop();
  return cluster.log + (outcome.spawned.empty() ? "" : hosts_of_ranks(outcome.spawned.front()));
}

TEST(cluster_follows_a_spawns_keys_as_each_mpi_spells_them) {
  CHECK_EQUAL(spawned_with(2, {{"host", "n3"}}), "n3 n3");
  CHECK_EQUAL(spawned_with(3, {{"hosts", "n3:1,n2:2"}}), "n3 n2 n2");
  CHECK_EQUAL(spawned_with(1, {{"add-host", "n2"}}), "n2");
  CHECK_EQUAL(spawned_with(1, {{"add-host", "n2"}, {"host", "n3"}}), "n3");
  CHECK_EQUAL(spawned_with(3, {{"rank_by", "NODE"}}), "n1 n2 n1");
  const std::vector<NamedValue> one_a_host{{"npernode", "1"},        {"pernode", "true"}, {"ppn", "1"},
                                           {"ppr", "1:n"},           {"ppr", "1:node"},   {"map_by", "1:node"},
                                           {"map_by", "PPR:1:NODE"}, {"map_by", "node"}};
  for (const NamedValue& key : one_a_host) CHECK_EQUAL(spawned_with(3, {key}), "n1 n2 n3");
}

TEST(cluster_follows_a_spawns_host_file_as_far_as_it_has_those_hosts) {
  const placing_tests::TextInMemory own("n3 slots=1\nn2:2\n");
  const placing_tests::TextInMemory more("n2\nn9\n");
  for (const char* key : {"hostfile", "machinefile", "add-hostfile"}) {
    CHECK_EQUAL(spawned_with(3, {{key, own.path()}}), "n3 n2 n2");
    CHECK_CONTAINS(spawned_with(1, {{key, more.path()}}), concat("info key ", key, ": n9 is not among"));
  }
  CHECK_EQUAL(spawned_with(1, {{"hostfile", more.path()}, {"host", "n2"}}), "n2");
}

TEST(cluster_names_a_spawns_key_that_is_wrong_or_not_followed) {
  CHECK_EQUAL(spawned_with(1, {{"soft", "1:4"}}), "muster: warning: a spawn's info key 'soft' is not followed\nn1");
  const std::vector<NamedValue> wrong{{"host", "n9"},  {"hosts", "n1:x"},  {"hostfile", "/absent"}, {"npernode", "0"},
                                      {"ppr", "two"},  {"map_by", "moon"}, {"rank_by", "moon"},     {"bind_to", "moon"},
                                      {"pset", "a,b"}, {"host", ""}};
  for (const NamedValue& key : wrong)
    CHECK_CONTAINS(spawned_with(1, {key}), concat("muster: a spawn failed: info key ", key.name, ": "));
  CHECK_CONTAINS(spawned_with(1, {{"ppr", "1:n"}, {"map_by", "slot"}}), "info key map_by: it contradicts");
  const std::string refusal = spawned_with(1, {{"add-host", "n9"}});
  CHECK_CONTAINS(refusal, "info key add-host: n9 is not among the hosts of this run, and a spawn cannot add one");
  CHECK_CONTAINS(refusal, "muster join");
}

TEST(cluster_gives_a_spawned_job_only_the_process_set_of_its_key) {
  Cluster cluster(1, {});
  std::string sets;
  const step::Inspect note{
      [&sets](const Job& /*job*/, ExtendedPmiServices& services) { sets += services.program(0).process_set + ';'; }};
  const auto grandchild = cluster.install(all_do({note}));
  const auto child = cluster.install(all_do({note, spawn_with(grandchild, 1, {})}));
  const Script script = all_do({spawn_with(child, 1, {{"pset", "ocean"}})});
  CHECK_EQUAL(cluster.finish(cluster.submit(script, {.count = 1})).message(), "");
  CHECK_EQUAL(sets, "ocean;;");
  cluster.stop();
}

}  // namespace
}  // namespace muster::test::whole_cluster
