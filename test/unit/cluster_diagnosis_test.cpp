// Stacks and stalls on the simulator.
#include "runtime/overlay/tally_merger.hpp"
#include "test/unit/whole_cluster.hpp"

namespace muster::test::whole_cluster {
namespace {

using stacks::Activity;

stacks::Stack waiting_in(const std::string& function) { return {Activity::communicating, {}, {{function}, {"main"}}}; }

const protocol::JobStacks& ask_for_stacks(Cluster& cluster) {
  cluster.stack_reports.clear();
  cluster.ask(client::ListStacks{.patience = 5s});
  CHECK(cluster.time().run_until([&] { return !cluster.stack_reports.empty(); }, 10s));
  return cluster.stack_reports.front().jobs.at(0);
}

const protocol::StackGroup& group_with(const protocol::JobStacks& job, Rank rank) {
  const auto found = std::ranges::find_if(job.groups, [rank](const auto& one) { return one.ranks.contains(rank); });
  CHECK(found != job.groups.end());
  return *found;
}

Traffic heads_traffic_for_stacks(std::uint32_t hosts, std::uint32_t slots) {
  Cluster cluster(1, {.hosts = hosts, .slots = slots});
  cluster.stack_of = [](Rank rank) { return waiting_in(rank == 5 ? "MPI_Recv" : "MPI_Allreduce"); };
  cluster.submit(all_do({step::Sleep{1h}}));
  cluster.time().advance(500ms);
  const Node& head = cluster.head().node;
  const Traffic before = head.received;
  const protocol::JobStacks& job = ask_for_stacks(cluster);
  CHECK_EQUAL(job.groups.size(), 2U);
  CHECK_EQUAL(group_with(job, 0).ranks.to_string(), concat("0-4,6-", hosts * slots - 1));
  CHECK_EQUAL(group_with(job, 5).pid, 5 + Computer::pid_of_rank_0);
  CHECK_EQUAL(group_with(job, 5).daemons.to_string(), "1");
  return {head.received.messages - before.messages, head.received.bytes - before.bytes};
}

TEST(stacks_of_131072_ranks_cost_the_head_what_those_of_1024_do) {
  const Traffic few = heads_traffic_for_stacks(128, 8);
  const Traffic many = heads_traffic_for_stacks(1024, 128);
  CHECK_EQUAL(many.messages, few.messages);
  CHECK(many.bytes < few.bytes * 11 / 10);
}

TEST(stacks_come_from_the_branch_of_a_host_that_dies_meanwhile) {
  for_seeds(20, [](std::uint64_t seed) {
    Blueprint blueprint = deep_tree();
    blueprint.blocking_time = 200ms;
    Cluster cluster(seed, blueprint);
    cluster.submit(all_do({step::Sleep{1h}}), {}, {.spec = {.keep_going = true}});
    cluster.time().advance(2s);
    cluster.head().node.post_after(cluster.network.chance().up_to(200ms), [&] { cluster.host(1).kill(); });
    const protocol::JobStacks& job = ask_for_stacks(cluster);
    CHECK_EQUAL(job.groups.size(), 1U);
    CHECK_EQUAL(group_with(job, 2).ranks & IdSet::between(2, job.size), IdSet::between(2, 26));
  });
}

TEST(stacks_that_all_differ_are_kept_up_to_a_bound_and_no_rank_is_lost) {
  Cluster cluster(1, {.hosts = 40, .slots = 64, .parameters = {{"runtime_fan_out", "2"}}});
  cluster.stack_of = [](Rank rank) { return waiting_in(concat("function_", rank)); };
  cluster.submit(all_do({step::Sleep{1h}}));
  cluster.time().advance(2s);
  const protocol::JobStacks& job = ask_for_stacks(cluster);
  CHECK(job.groups.size() <= overlay::TallyMerger::most_kinds + 1);
  CHECK(!job.groups.front().stack);
  std::uint32_t ranks = 0;
  for (const auto& group : job.groups) ranks += group.ranks.size();
  CHECK_EQUAL(ranks, 40U * 64);
}

client::Submit stalling_after(Duration limit) { return {.spec = {.supervision = {.stall_timeout = limit}}}; }

TEST(stall_is_counted_from_when_the_last_rank_stops_computing) {
  Cluster cluster(1, deep_tree());
  cluster.stack_of = [&](Rank rank) {
    return rank == 7 && cluster.time().now() < 500s ? stacks::Stack{Activity::running} : waiting_in("MPI_Wait");
  };
  const Outcome& job = cluster.finish(cluster.submit(all_do({step::Sleep{1h}}), {}, stalling_after(100s)));
  CHECK_EQUAL(job.status(), status::timeout);
  // The head looks every twentieth of the limit, so it may be off by that much.
  CHECK(job.finished_at > 595s && job.finished_at < 606s);
  CHECK_EQUAL(cluster.stack_reports.size(), 1U);
}

TEST(stall_is_neither_the_wait_in_the_queue_nor_a_rank_that_writes) {
  Cluster cluster(1, {.hosts = 2, .standing = true});
  cluster.submit(all_do({step::Sleep{60s}}));
  const Script writer =
      with_odd_one(3, {step::Sleep{8s}, step::Print{1}, step::Sleep{8s}, step::Fence{}}, all_do({step::Fence{}}));
  CHECK_EQUAL(cluster.finish(cluster.submit(writer, {}, stalling_after(10s))).message(), "");
}

TEST(stall_is_not_the_name_for_a_host_that_is_frozen) {
  Cluster cluster(1, deep_tree());
  const Outcome& job = cluster.submit(all_do({step::Sleep{1h}}), {}, stalling_after(3s));
  cluster.time().advance(2s);
  cluster.host(3).node.freeze();
  CHECK_CONTAINS(cluster.finish(job).message(), "host n3 (ranks 4-5): lost");
}

}  // namespace
}  // namespace muster::test::whole_cluster
