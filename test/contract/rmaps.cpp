// What the head relies on in every rmaps component.
#include <muster/codec.hpp>
#include <muster/rmaps.hpp>

#include "test/contract/subject.hpp"

namespace muster::contract {
namespace {

/// Three hosts of two packages of two cores, with 2, 4 and 2 slots, and a line for each slot.
class SmallCluster {
 public:
  SmallCluster() {
    const std::vector cores{IdSet::of(0), IdSet::of(1), IdSet::of(2), IdSet::of(3)};
    const std::vector packages{IdSet::between(0, 2), IdSet::between(2, 4)};
    topology_.levels = {cores, cores, {}, {}, {}, packages, packages, {IdSet::between(0, 4)}};
    for (const std::uint32_t host : {1, 0, 2, 1, 1, 0, 1, 2}) lines_.push_back({host, {{.numbers = IdSet::of(host)}}});
  }

  std::vector<MapHost> hosts(const MapPolicy& policy) const {
    const std::span<const std::uint32_t> room = policy.level == Level::host ? std::span(whole_room_) : package_room_;
    const auto host = [&](const char* name, std::uint32_t slots) {
      return MapHost{.name = name, .slots = slots, .limit = slots, .room = room, .topology = &topology_};
    };
    return {host("a", 2), host("b", 4), host("c", 2)};
  }

  Mapping map(Rmaps& rmaps, const MapPolicy& policy, std::uint32_t count) const {
    const auto offered = hosts(policy);
    return rmaps.map({.policy = policy, .count = count, .default_count = 8, .hosts = offered, .lines = lines_});
  }

 private:
  Topology topology_;
  std::vector<MapLine> lines_;
  std::vector<std::uint32_t> whole_room_{4};
  std::vector<std::uint32_t> package_room_{2, 2};
};

/// Of Muster's own policies and the component's name, those that it takes. There must be one.
std::vector<MapPolicy> policies_taken(Rmaps& rmaps) {
  std::vector<MapPolicy> policies{{"slot"},
                                  {"node"},
                                  {"object", Level::package},
                                  {"object", Level::package, 0, true},
                                  {"ppr", Level::host, 2},
                                  {"ppr", Level::package, 1},
                                  {"seq"},
                                  {"rankfile"},
                                  {descriptor().name}};
  std::erase_if(policies, [&](const MapPolicy& policy) {
    return (policy.by == "ppr" && policy.per_object == 0) || rmaps.declines(policy);
  });
  CHECK(!policies.empty());
  return policies;
}

TEST(rmaps_declines_a_policy_that_it_does_not_know_with_a_reason) {
  Subject<Rmaps> rmaps;
  CHECK(!rmaps->declines({"no_such_policy"}).value_or("").empty());
}

TEST(rmaps_seats_every_rank_once_within_the_limits) {
  Subject<Rmaps> rmaps;
  const SmallCluster cluster;
  for (const MapPolicy& policy : policies_taken(*rmaps)) {
    for (std::uint32_t count = 0; count <= 6; ++count) {
      const Mapping mapping = cluster.map(*rmaps, policy, count);
      CHECK(count == 0 ? !mapping.seats.empty() : mapping.seats.size() == count);
      CHECK(mapping.pus.empty() || mapping.pus.size() == mapping.seats.size());
      auto hosts = cluster.hosts(policy);
      for (const Seat seat : mapping.seats) {
        CHECK(seat.host < hosts.size() && seat.object < hosts[seat.host].room.size());
        CHECK(hosts[seat.host].limit-- > 0);
      }
    }
  }
}

TEST(rmaps_gives_the_same_answer_when_asked_again) {
  Subject<Rmaps> rmaps;
  const SmallCluster cluster;
  for (const MapPolicy& policy : policies_taken(*rmaps))
    CHECK(encode(cluster.map(*rmaps, policy, 5)) == encode(cluster.map(*rmaps, policy, 5)));
}

TEST(rmaps_falls_short_or_refuses_when_the_ranks_do_not_fit) {
  Subject<Rmaps> rmaps;
  for (const MapPolicy& policy : policies_taken(*rmaps)) {
    try {
      CHECK(SmallCluster().map(*rmaps, policy, 9).seats.size() < 9);
    } catch (const Error& error) {
      CHECK_EQUAL(error.status(), status::usage);
    }
  }
}

}  // namespace
}  // namespace muster::contract
