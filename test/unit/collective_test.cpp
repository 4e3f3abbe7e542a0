#include <algorithm>
#include <array>
#include <bit>

#include "framework/collective/message.hpp"
#include "test/sim/trials.hpp"
#include "test/support/sandbox.hpp"

namespace muster::test {
namespace {

using collective::Outcome;

constexpr std::array algorithms{"direct", "rcd", "ring", "bruck"};

/// Members with the built-in components, and what their operations have given.
struct Party : Sandbox, sim::Members {
  Party(const Values& values, std::uint32_t count, std::uint64_t seed = 1,
        const std::map<std::uint32_t, Values>& odd = {})
      : Members(catalog, values, count, seed, odd) {}
  using Members::printed;

  void gather(std::uint32_t host, Bytes contribution = "x") {
    at(host).allgather(membership(host), Buffer(std::move(contribution)), keep());
  }
  void gather_all(const Bytes& contribution = "x") {
    for (std::uint32_t host = 0; host < size(); ++host) gather(host, contribution);
    network.timeline().run();
  }
  collective::Done keep() {
    return [this](Outcome outcome) { outcomes.push_back(std::move(outcome)); };
  }
  void check_all_failed(std::string_view cause) const {
    CHECK_EQUAL(outcomes.size(), size());
    for (const Outcome& outcome : outcomes) CHECK_CONTAINS(ERROR_OF(outcome.value()).what(), cause);
  }

  std::vector<Outcome> outcomes;
};

/// Without optimization, or under a sanitizer, all sizes would take minutes.
std::vector<std::uint32_t> group_sizes() {
  std::vector<std::uint32_t> sizes{1, 2, 3, 4, 5, 6, 7, 8, 9, 16, 31, 64, 65};
#if defined(__OPTIMIZE__) && !defined(__NO_INLINE__) && !defined(__clang__)
  sizes = {128, 255, 256};
  for (std::uint32_t size = 1; size <= 70; ++size) sizes.push_back(size);
#endif
  return sizes;
}

void try_every_size(const std::string& algorithm) {
  for (const std::uint32_t size : group_sizes()) {
    sim::for_seeds(algorithm == "ring" && size > 16 ? 1 : 3, [&](std::uint64_t seed) {
      Party party({{"grpcomm", algorithm}}, size, seed * 1000 + size);
      CHECK_EQUAL(sim::try_mixed_operations(party), algorithm != "rcd" || std::has_single_bit(size) ? 4U : 0U);
    });
  }
}

TEST(collective_direct_at_every_size) { try_every_size("direct"); }
TEST(collective_rcd_at_every_size) { try_every_size("rcd"); }
TEST(collective_ring_at_every_size) { try_every_size("ring"); }
TEST(collective_bruck_at_every_size) { try_every_size("bruck"); }

TEST(collective_direct_with_deep_trees) {
  sim::for_seeds(30, [](std::uint64_t seed) {
    Party party({{"grpcomm", "direct"}, {"grpcomm_direct_fan_out", concat(1 + seed % 4)}}, 1 + seed % 31, seed);
    CHECK_EQUAL(sim::try_mixed_operations(party), 4U);
  });
}

TEST(collective_survivors_finish_or_fail) {
  for (const char* algorithm : algorithms) {
    sim::for_seeds(group_sizes().size(), [&](std::uint64_t seed) {
      const Values values{{"grpcomm", algorithm}, {"grpcomm_direct_fan_out", "3"}};
      Party party(values, seed % 2 == 0 ? 2 << (seed / 2 % 4) : 2 + seed % 40, seed);
      sim::try_losing_a_member(party);
    });
  }
}

TEST(collective_algorithms_send_as_many_messages_as_they_should) {
  for (const auto& [algorithm, size, messages] :
       {std::tuple("direct", 16U, 30U), {"rcd", 16, 64}, {"ring", 16, 240}, {"bruck", 17, 85}}) {
    Party party({{"grpcomm", algorithm}}, size);
    party.gather_all();
    CHECK_EQUAL(party.traffic().messages, messages);
  }
}

TEST(collective_direct_has_the_shape_of_the_daemons_tree) {
  // Ten members by three: 0-2, 3-5 and 6-9, and then each leader's rest one by one.
  Party party({{"grpcomm_direct_fan_out", "3"}}, 10);
  party.gather_all();
  const std::array<std::uint64_t, 10> neighbours{4, 1, 1, 3, 1, 1, 4, 1, 1, 1};
  for (std::uint32_t host = 0; host < 10; ++host) CHECK_EQUAL(party.node(host).sent.messages, neighbours.at(host));
}

TEST(collective_without_data_costs_the_same_in_any_group) {
  Party party({}, 500);
  party.gather_all("");
  CHECK(party.traffic().bytes < 32 * party.traffic().messages);
  CHECK_EQUAL(std::ranges::count_if(party.outcomes, [](const auto& each) { return each.value().empty(); }), 500);
}

TEST(collective_broadcast_copies_nothing) {
  for (const char* algorithm : algorithms) {
    Party party({{"grpcomm", algorithm}}, 8);
    const Buffer data(Bytes(1000, 'b'));
    for (std::uint32_t host = 0; host < 8; ++host)
      party.at(host).broadcast(party.membership(host), 5, data, party.keep());
    party.network.timeline().run();
    CHECK_EQUAL(party.outcomes.size(), 8U);
    for (const Outcome& outcome : party.outcomes) CHECK(outcome.value().at(0).data() == data.data());
  }
}

TEST(collective_passes_to_the_next_component_and_logs_it) {
  const Values values{{"grpcomm_direct_max_members", "2"}, {"grpcomm_base_verbose", "10"}};
  Party four(values, 4);
  four.gather_all();
  CHECK_CONTAINS(four.printed, "allgather by rcd");
  Party three(values, 3);
  three.gather_all();
  CHECK_CONTAINS(three.printed, "allgather by bruck");
  three.at(0).barrier(three.membership(0), three.keep());
  CHECK_CONTAINS(three.printed, "allgather by direct for a barrier");
}

TEST(collective_fails_at_once_with_all_reasons) {
  Party party({{"grpcomm", "rcd,ring"}, {"grpcomm_ring_max_members", "2"}}, 3);
  party.gather_all();
  party.check_all_failed("no power of two");
  party.check_all_failed("grpcomm_ring_max_members");
  CHECK_EQUAL(party.network.timeline().now(), Duration::zero());
}

TEST(collective_fails_where_one_member_chose_differently) {
  for (const char* common : algorithms) {
    for (const char* odd : algorithms) {
      for (std::uint32_t host = 0; host < 4 && std::string_view(common) != odd; ++host) {
        Party party({{"grpcomm", common}}, 4, host, {{host, {{"grpcomm", odd}}}});
        party.gather_all();
        party.check_all_failed("disagree");
      }
    }
  }
}

TEST(collective_fails_where_members_wait_for_one_another) {
  // In a chain, member 1 waits for member 2, which has long reported to member 0.
  Party party({}, 3, 1, {{1, {{"grpcomm_direct_fan_out", "1"}}}});
  party.gather_all();
  party.check_all_failed("other parameters");
}

TEST(collective_fails_where_one_member_is_in_another_operation) {
  Party party({}, 2);
  party.gather(0);
  party.at(1).barrier(party.membership(1), party.keep());
  party.network.timeline().run();
  party.check_all_failed("member 1 is in a barrier");
}

TEST(collective_drops_impossible_messages_and_goes_on) {
  using namespace collective;
  const Choice choice{Collective::allgather, 2, 0, "ring", 0};
  const auto step = [&](Member sender, Step body) { return encode_header({0, 0, sender, choice, std::move(body)}); };
  Party party({{"grpcomm", "ring"}}, 2);
  party.gather(0);
  for (const auto& [header, payload, complaint] : {std::tuple<Bytes, Bytes, const char*>{"", "", "ends too early"},
                                                   {step(2, {0, IdSet::of(1)}), "", "sender is no member"},
                                                   {step(0, {0, IdSet::of(1)}), "", "no other member"},
                                                   {step(1, {4, IdSet::of(1)}), "", "step is impossible"},
                                                   {step(1, {0, IdSet::of(2)}), "", "no member's"},
                                                   {step(1, {0, IdSet::of(1), 0}), "y", "does not list"},
                                                   {step(1, {0, IdSet::of(1)}), "\1\x7fshort", "length runs past"}}) {
    party.printed.clear();
    party.at(0).receive(header, Buffer(payload));
    CHECK_CONTAINS(party.printed, complaint);
  }
  party.gather(1, "z");
  party.network.timeline().run();
  CHECK_EQUAL(party.outcomes.size(), 2U);
  for (const Outcome& outcome : party.outcomes) CHECK_EQUAL(outcome.value().at(1).view(), "z");
  party.at(0).receive(step(1, {0, IdSet::of(1)}), {});
  CHECK_CONTAINS(party.printed, "operation is over");
}

TEST(collective_bounds_the_groups_that_it_has_not_joined) {
  Party party({}, 1);
  for (std::uint64_t group = 0; group <= 4096; ++group)
    party.at(0).receive(collective::encode_header({group, 0, 1, {.size = 2}, collective::Waiting{}}), {});
  CHECK_CONTAINS(party.printed, "group, 4096, is unknown");
}

TEST(collective_bounds_what_it_parks_and_frees_it) {
  Party party({{"grpcomm_base_parked_limit", "10000"}}, 2);
  const auto early_by = [&](std::size_t bytes) {
    party.outcomes.clear();
    party.gather(1, Bytes(bytes, 'x'));
    party.network.timeline().run();
    party.gather(0);
    party.network.timeline().run();
  };
  for (int round = 0; round < 3; ++round) early_by(8000);
  CHECK(party.outcomes.at(0).ok() && party.outcomes.at(1).ok());
  early_by(11000);
  party.check_all_failed("grpcomm_base_parked_limit");
}

TEST(collective_names_a_component_that_leaves_blocks_out) {
  struct Lazy final : Grpcomm {
    void allgather(Group& /*group*/) override {}
  };
  static constexpr ComponentDescriptor lazy = describe_component<Lazy>("lazy", {.priority = 99});
  Party party({}, 2);
  party.catalog.add(lazy);
  party.gather_all();
  party.check_all_failed("by lazy");
}

}  // namespace
}  // namespace muster::test
