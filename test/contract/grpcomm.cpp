// The contract of the grpcomm framework, tried on simulated hosts.
#include <muster/grpcomm.hpp>

#include "test/contract/subject.hpp"
#include "test/sim/trials.hpp"

namespace muster::contract {
namespace {

constexpr auto group_sizes = std::to_array<std::uint32_t>({1, 2, 3, 4, 5, 7, 8, 13, 16, 33, 64, 65});

sim::Members members_of(std::uint32_t count, std::uint64_t seed, mca::Catalog& catalog) {
  catalog.add(descriptor());
  return {catalog, values(), count, seed};
}

TEST(
    grpcomm_gives_every_member_all_contributions_in_order,
    "Each operation that it takes ends on every member with the right blocks, however late members and messages are.") {
  std::uint32_t taken = 0;
  for (const std::uint32_t size : group_sizes) {
    sim::for_seeds(size < 10 ? 4 : 1, [&](std::uint64_t seed) {
      mca::Catalog catalog;
      auto members = members_of(size, seed, catalog);
      const std::uint32_t operations = sim::try_mixed_operations(members);
      if (size > 1) taken += operations;
    });
  }
  CHECK_RULE("It takes barriers of at least one size above 1.", taken > 0);
}

void try_barrier(std::uint32_t size, std::uint32_t last) {
  mca::Catalog catalog;
  auto members = members_of(size, last, catalog);
  std::uint32_t passed = 0;
  std::string failure;
  const auto enter = [&](std::uint32_t host) {
    members.at(host).barrier(members.membership(host), [&](const collective::Outcome& outcome) {
      if (outcome.ok()) {
        ++passed;
      } else {
        failure = outcome.error().what();
      }
    });
  };
  for (std::uint32_t host = 0; host < size; ++host)
    if (host != last) enter(host);
  members.network.timeline().run();
  CHECK_EQUAL(passed, 0U);
  enter(last);
  members.network.timeline().run();
  if (!failure.empty()) throw test::Failure{concat("a barrier of ", size, " has failed: ", failure)};
  CHECK_EQUAL(passed, size);
}

TEST(grpcomm_lets_nobody_out_of_a_barrier_before_the_last_is_in,
     "A barrier that it takes lets nobody out before the last member is in, and then lets all out.") {
  Subject<Grpcomm> grpcomm;
  bool takes_some = false;
  for (const std::uint32_t size : group_sizes) {
    if (size == 1 || grpcomm->declines(Collective::barrier, size)) continue;
    takes_some = true;
    // In a large group, only every few members take a turn at being last.
    for (std::uint32_t last = 0; last < size; last += size <= 8 ? 1 : size / 2) try_barrier(size, last);
  }
  CHECK_RULE("It takes barriers of at least one size above 1.", takes_some);
}

TEST(grpcomm_leaves_no_survivor_waiting_when_a_member_is_lost,
     "When a member is lost, each operation ends on every survivor, with the right blocks or with that loss.") {
  sim::for_seeds(20, [](std::uint64_t seed) {
    mca::Catalog catalog;
    auto members = members_of(seed % 2 == 0 ? 8 : 2 + seed, seed, catalog);
    sim::try_losing_a_member(members);
  });
}

}  // namespace
}  // namespace muster::contract
