// Jobs that share the slots and cores of standing daemons.
#include <random>

#include "test/unit/placing.hpp"

namespace muster::test::placing_tests {
namespace {

using placement::MissingInfo;
using placement::Occupancy;

TEST(pool_asks_hosts_only_for_what_a_request_needs) {
  const auto missing = [](const std::string& line) {
    Placing placing;
    placing.start(line);
    return placing.pool.missing_info(placing.request(line));
  };
  CHECK(missing("-n 64") == MissingInfo::nothing);
  CHECK(missing("-H a:2,b --map-by node --bind-to none") == MissingInfo::nothing);
  CHECK(missing("-H a,b -N 4") == MissingInfo::nothing);
  CHECK(missing("") == MissingInfo::cores_and_memory);
  CHECK(missing("-H a:*,b:* -n 2") == MissingInfo::cores_and_memory);
  CHECK(missing("--use-hwthread-cpus") == MissingInfo::topologies);
  CHECK(missing("-H a:2 --bind-to core") == MissingInfo::topologies);
}

TEST(pool_makes_a_job_wait_for_slots_and_refuses_one_that_never_fits) {
  Placing placing;
  placing.start("-H a:2,b:2");
  const auto first = placing.run("-n 3");
  CHECK_EQUAL(placing.pool.free_slots(), 1U);
  CHECK_EQUAL(placing.pool.busy_slots(2), 1U);
  CHECK_EQUAL(placing.try_place("-n 2").obstacle, "it needs 2 slots; its hosts have 1 free");
  CHECK_EQUAL(ERROR_OF(placing.try_place("-n 5")).status(), status::usage);
  CHECK_CONTAINS(placing.try_place("").obstacle, "without -n it has 4 ranks");
  CHECK_EQUAL(placing.show(placing.place("-n 1")), "b:none");
  placing.pool.release(first);
  CHECK_EQUAL(placing.show(placing.place("")), "a:* a:* b:* b:*");
}

TEST(pool_packs_slots_that_are_no_limit_and_runs_a_larger_job_alone) {
  Placing placing;
  placing.start("", "core:2 pu:1");
  const auto first = placing.run("-n 1");
  const auto second = placing.run("-n 1");
  CHECK(!placing.try_place("-n 1").placement);
  CHECK_EQUAL(
      placing.pool.place(placing.registry, placing.request("-n 3"), Occupancy::parent_job).placement.value().map.size(),
      3U);
  placing.pool.release(first);
  CHECK(!placing.try_place("-n 5").placement);
  placing.pool.release(second);
  CHECK_EQUAL(placing.place("-n 5").map.size(), 5U);
}

TEST(pool_places_a_job_among_the_first_hosts_as_among_all) {
  const std::string hosts = "n[1-9]:2,big:16,m[1-20]:3";
  const std::vector<std::string> lines{"-n 1",
                                       "-n 1",
                                       "-n 2",
                                       "-n 7",
                                       "-n 30",
                                       "-n 3 --bind-to core",
                                       "-n 9 --map-by numa",
                                       "-n 6 --map-by slot:PE=8",
                                       "-n 12 --map-by node",
                                       "-n 5 -N 1",
                                       "-n 99 --oversubscribe"};
  Placing placing;
  placing.start(concat("--bind-to core -H ", hosts));
  std::vector<placement::Placement> running;
  std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test is to repeat
  for (int round = 0; round < 2000; ++round) {
    const std::string& line = lines[random() % lines.size()];
    auto found = placing.try_place(line);
    // An exclusion has the job offered every host.
    auto with_all = placing.request(line);
    with_all.choices = {{.excluded = {"elsewhere"}}};
    const auto expected = placing.pool.place(placing.registry, with_all);
    CHECK_EQUAL(found.obstacle, expected.obstacle);
    if (found.placement) {
      CHECK_EQUAL(placing.show(*found.placement), placing.show(expected.placement.value()));
      placing.pool.hold(running.emplace_back(std::move(*found.placement)));
    } else {
      std::swap(running[random() % running.size()], running.back());
      placing.pool.release(running.back());
      running.pop_back();
    }
  }
}

TEST(pool_keeps_a_spawn_within_given_slots) {
  Placing placing;
  placing.start("-H a:1,b:2");
  placing.run("-n 1");
  const auto spawn = [&](const char* line) {
    return placing.pool.place(placing.registry, placing.request(line), Occupancy::parent_job);
  };
  CHECK_EQUAL(placing.show(spawn("-n 2").placement.value()), "b:* b:*");
  CHECK_CONTAINS(spawn("-n 3").obstacle, "its hosts have 2 free");
}

TEST(pool_frees_the_slots_and_cores_of_lost_ranks) {
  for (const char* line : {"-n 3", "-n 3 --bind-to core"}) {
    Placing placing;
    placing.start("-H a:3", "core:3 pu:1");
    auto job = placing.run(line);
    placing.pool.vacate(job, 0, IdSet::of(1));
    const auto replacement = placing.run("-n 1 --bind-to core");
    CHECK_EQUAL(placing.show(replacement), "a:1");
    placing.pool.vacate(job, 0, IdSet::between(0, 2));
    CHECK_EQUAL(placing.show(placing.place("-n 1 --bind-to core")), "a:0");
    placing.pool.release(job);
    CHECK_EQUAL(placing.show(placing.place("-n 2 --bind-to core")), "a:0 a:2");
  }
}

TEST(pool_is_filtered_by_a_jobs_hosts) {
  Placing placing;
  placing.start("-H a:2,b:2,here:2");
  CHECK_EQUAL(placing.show(placing.run("-H b -n 2")), "b:* b:*");
  CHECK_EQUAL(placing.show(placing.place("-H localhost,+n0")), "here:* a:*");
  CHECK_EQUAL(placing.show(placing.place("-H ^a -n 1")), "here:*");
  CHECK_EQUAL(placing.show(placing.place("-N 2 -n 4")), "a:* a:* here:* here:*");
  CHECK(!placing.try_place("-H a,b").placement);
  CHECK_CONTAINS(ERROR_OF(placing.try_place("-H c")).what(), "c is not among");
  CHECK_CONTAINS(ERROR_OF(placing.try_place("-H a:1 -n 2")).what(), "a has 1 slot");
}

TEST(pool_gives_bound_jobs_cores_that_no_other_holds) {
  const TextInMemory ranks("rank 0=a slot=0\n");
  Placing placing;
  placing.start("-H a:16", "pack:2 core:2 pu:2");
  const auto thread = placing.run("-n 1 --bind-to hwthread");
  CHECK_EQUAL(placing.show(placing.run("-n 1 --bind-to package")), "a:2-3");
  CHECK_CONTAINS(placing.try_place("-n 3 --map-by core").obstacle, "other jobs leave enough for 2");
  CHECK(!placing.try_place("--rankfile " + ranks.path()).placement);
  CHECK_EQUAL(placing.show(placing.place("-n 4")), "a:none a:none a:none a:none");
  placing.pool.release(thread);
  CHECK_EQUAL(placing.show(placing.place("-n 3 --map-by core")), "a:0-1 a:4-5 a:6-7");
  CHECK_EQUAL(placing.show(placing.place("--rankfile " + ranks.path())), "a:0-1");
}

TEST(pool_makes_a_listed_rank_with_a_gpu_wait_where_all_cores_are_held) {
  const TextInMemory hosts("a\n");
  Placing placing;
  placing.start("-H a:8", "core:2 pu:1");
  placing.pool.set_devices(IdSet::of(1), encode(Devices{.gpus = {{.name = "0"}}}));
  placing.run("-n 2 --bind-to core");
  const auto outcome = placing.try_place("-n 1 --gpus-per-rank 1 --bind-to core --map-by seq:file=" + hosts.path());
  CHECK_CONTAINS(outcome.obstacle, "other jobs hold all its cores");
}

TEST(pool_knows_that_a_default_job_on_all_cores_holds_them) {
  Placing placing;
  placing.start("-H a:8", "core:2 pu:1");
  const auto full = placing.run("-n 2");
  CHECK(!placing.try_place("-n 1 --bind-to core").placement);
  placing.pool.release(full);
  placing.run("-n 3");
  CHECK_EQUAL(placing.show(placing.place("-n 1 --bind-to core")), "a:0");
}

TEST(pool_outlives_hosts_that_come_and_go) {
  Placing placing;
  placing.start("-H a:1,b:1,c:1");
  const auto job = placing.run("-n 2");
  placing.pool.remove(IdSet::of(1));
  placing.pool.add(7, {.name = "late", .slots = 1, .slots_are_limit = true});
  placing.pool.release(job);
  CHECK_EQUAL(placing.pool.free_slots(), 3U);
  CHECK_EQUAL(placing.show(placing.place("")), "b:* c:* late:*");
}

TEST(pool_fills_hosts_in_order_after_some_have_left_or_drained) {
  Placing placing;
  placing.start("-H n[1-9]:1");
  const auto first = placing.run("-n 1");
  placing.pool.remove(IdSet::between(2, 4));
  placing.pool.drain(IdSet::of(1));
  placing.pool.drain(IdSet::of(5));
  placing.pool.resume(IdSet::of(5));
  CHECK_EQUAL(placing.pool.free_slots(), 6U);
  CHECK_EQUAL(placing.show(placing.run("-n 2")), "n4:* n6:*");
  placing.pool.release(first);
  placing.pool.resume(IdSet::of(1));
  CHECK_EQUAL(placing.show(placing.place("-n 5")), "n7:* n8:* n9:* n5:* n1:*");
}

}  // namespace
}  // namespace muster::test::placing_tests
