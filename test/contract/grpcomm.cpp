// The contract of the grpcomm framework, tried on simulated hosts.
#include <muster/grpcomm.hpp>

#include "test/contract/subject.hpp"
#include "test/sim/trials.hpp"

namespace muster::contract {
namespace {

sim::Members members_of(std::uint32_t count, std::uint64_t seed, mca::Catalog& catalog) {
  catalog.add(descriptor());
  return {catalog, values(), count, seed};
}

TEST(grpcomm_gives_every_member_all_contributions_in_order) {
  std::uint32_t taken = 0;
  for (const std::uint32_t size : {1, 2, 3, 4, 5, 7, 8, 13, 16, 33, 64, 65}) {
    sim::for_seeds(size < 10 ? 4 : 1, [&](std::uint64_t seed) {
      mca::Catalog catalog;
      auto members = members_of(size, seed, catalog);
      taken += sim::try_mixed_operations(members);
    });
  }
  CHECK(taken > 0);
}

TEST(grpcomm_lets_nobody_out_of_a_barrier_before_the_last_is_in) {
  constexpr std::uint32_t size = 8;
  for (std::uint32_t last = 0; last < size; ++last) {
    mca::Catalog catalog;
    auto members = members_of(size, last, catalog);
    std::uint32_t passed = 0;
    std::uint32_t declined = 0;
    const auto enter = [&](std::uint32_t host) {
      members.at(host).barrier(members.membership(host),
                               [&](const auto& outcome) { ++(outcome.ok() ? passed : declined); });
    };
    for (std::uint32_t host = 0; host < size; ++host)
      if (host != last) enter(host);
    members.network.timeline().run();
    CHECK_EQUAL(passed, 0U);
    enter(last);
    members.network.timeline().run();
    CHECK(passed == size || declined == size);
  }
}

TEST(grpcomm_leaves_no_survivor_waiting_when_a_member_is_lost) {
  sim::for_seeds(20, [](std::uint64_t seed) {
    mca::Catalog catalog;
    auto members = members_of(seed % 2 == 0 ? 8 : 2 + seed, seed, catalog);
    sim::try_losing_a_member(members);
  });
}

}  // namespace
}  // namespace muster::contract
