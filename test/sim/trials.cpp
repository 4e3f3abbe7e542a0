#include "test/sim/trials.hpp"

#include <algorithm>
#include <bit>
#include <muster/grpcomm.hpp>

namespace muster::sim {

namespace {

using namespace std::chrono_literals;

struct PlannedOperation {
  Collective kind;
  std::uint32_t root = 0;
  /// Whether a member starts the next one without waiting for this one.
  bool overlapped = false;
  std::vector<Buffer> contributions;
  IdSet ended;
  std::vector<Error> failures;

  std::vector<Buffer> expected() const {
    if (kind == Collective::broadcast) return {contributions[root]};
    return std::ranges::all_of(contributions, &Buffer::empty) ? std::vector<Buffer>() : contributions;
  }
};

struct PlannedGroup {
  std::uint64_t id;
  IdSet hosts;
  std::vector<PlannedOperation> operations;
};

class Workload {
 public:
  explicit Workload(Members& members) : members_(members), chance_(members.network.chance()) {
    using enum Collective;
    const std::uint32_t size = members.size();
    plan(IdSet::between(0, size), {allgather, allgather, barrier, broadcast});
    plan(some_hosts(1 + chance_.below(size)), {allgather, barrier});
    plan(some_hosts(std::bit_floor(1 + chance_.below(size))), {broadcast, allgather});
    members.network.stall_at_random(10 * size, 3ms);
    for (PlannedGroup& group : groups) {
      // Now and then a member is so late that the others remind it.
      for (const std::uint32_t host : group.hosts) {
        const Duration delay = chance_.one_in(4 * size) ? 3s : chance_.up_to(500us);
        members.node(host).post_after(delay, [this, &group, host] { start(group, host, 0); });
      }
    }
  }

  std::deque<PlannedGroup> groups;

 private:
  IdSet some_hosts(std::uint32_t count) {
    IdSet hosts = IdSet::between(0, members_.size());
    while (hosts.size() > count) hosts.erase(hosts[chance_.below(hosts.size())]);
    return hosts;
  }

  void plan(const IdSet& hosts, std::initializer_list<Collective> kinds) {
    PlannedGroup& group = groups.emplace_back(PlannedGroup{chance_.any(), hosts, {}});
    for (const Collective kind : kinds) {
      PlannedOperation operation{kind, chance_.below(hosts.size()), chance_.one_in(2), {}, {}, {}};
      const bool silent = kind == Collective::barrier || chance_.one_in(8);
      for (std::uint32_t member = 0; member < hosts.size(); ++member) {
        const std::size_t longest = chance_.one_in(20) ? 1000 : 20;
        operation.contributions.emplace_back(silent || chance_.one_in(4) ? Bytes()
                                                                         : chance_.bytes(chance_.below(longest)));
      }
      group.operations.push_back(std::move(operation));
    }
  }

  void start(PlannedGroup& group, std::uint32_t host, std::size_t number) {
    if (number == group.operations.size()) return;
    PlannedOperation& operation = group.operations[number];
    const auto membership = members_.membership(host, group.id, group.hosts);
    const Buffer& own = operation.contributions[membership.index];
    const auto done = [this, &group, &operation, host, number](const collective::Outcome& outcome) {
      CHECK(!operation.ended.contains(host));
      operation.ended.insert(host);
      if (outcome.ok()) {
        CHECK(std::ranges::equal(outcome.value(), operation.expected(), {}, &Buffer::view, &Buffer::view));
      } else {
        operation.failures.push_back(outcome.error());
      }
      if (!operation.overlapped) start(group, host, number + 1);
    };
    if (operation.kind == Collective::allgather) members_.at(host).allgather(membership, own, done);
    if (operation.kind == Collective::barrier) members_.at(host).barrier(membership, done);
    if (operation.kind == Collective::broadcast) members_.at(host).broadcast(membership, operation.root, own, done);
    if (operation.overlapped) start(group, host, number + 1);
  }

  Members& members_;
  Chance& chance_;
};

bool is_refusal(const Error& error) { return error.cause().starts_with("no grpcomm component"); }

}  // namespace

std::uint32_t try_mixed_operations(Members& members) {
  const Workload workload(members);
  members.network.timeline().run();
  CHECK_EQUAL(members.printed, "");
  for (const PlannedGroup& group : workload.groups) {
    for (const PlannedOperation& operation : group.operations) {
      for (const Error& failure : operation.failures)
        if (!is_refusal(failure)) throw test::Failure{failure.what()};
      CHECK_EQUAL(operation.ended, group.hosts);
      CHECK(operation.failures.empty() || operation.failures.size() == group.hosts.size());
    }
  }
  return std::ranges::count_if(workload.groups[0].operations, [](const auto& each) { return each.failures.empty(); });
}

void try_losing_a_member(Members& members) {
  const Workload workload(members);
  Chance& chance = members.network.chance();
  const std::uint32_t victim = chance.below(members.size());
  members.network.timeline().advance(chance.up_to(3ms));
  members.node(victim).kill();

  // Daemons are all told at about the same time. Ranks find out only that a link has closed.
  const bool all_are_told = chance.one_in(2);
  for (const PlannedGroup& group : workload.groups) {
    if (!group.hosts.contains(victim)) continue;
    for (const std::uint32_t host : group.hosts) {
      members.node(host).post_after(chance.up_to(5ms), [&, host] {
        const Error why("a member is lost");
        all_are_told ? members.at(host).fail(group.id, why)
                     : members.at(host).lose(group.id, group.hosts.count_below(victim), why);
      });
    }
  }
  members.network.timeline().run();

  for (const PlannedGroup& group : workload.groups) {
    for (const PlannedOperation& operation : group.operations) {
      IdSet waiting = group.hosts;
      waiting.erase(operation.ended);
      waiting.erase(victim);
      CHECK_EQUAL(waiting, IdSet());
      for (const Error& failure : operation.failures)
        if (!is_refusal(failure)) CHECK(group.hosts.contains(victim) && failure.cause() == "a member is lost");
    }
  }
}

}  // namespace muster::sim
