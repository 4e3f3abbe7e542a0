// What the head relies on in every rmaps component.
#include <muster/codec.hpp>
#include <muster/rmaps.hpp>

#include "test/contract/subject.hpp"

namespace muster::contract {
namespace {

/// Three hosts of two packages of two cores, with 2, 4 and 2 slots, and a line for each slot. Like the
/// head, it shows the topology and the lines only to a policy that has a use for them.
class SmallCluster {
 public:
  SmallCluster() {
    const std::vector cores{IdSet::of(0), IdSet::of(1), IdSet::of(2), IdSet::of(3)};
    const std::vector packages{IdSet::between(0, 2), IdSet::between(2, 4)};
    topology_.levels = {cores, cores, {}, {}, {}, packages, packages, {IdSet::between(0, 4)}};
    for (const std::uint32_t host : {1, 0, 2, 1, 1, 0, 1, 2}) lines_.push_back({host, {{.numbers = IdSet::of(host)}}});
  }

  std::vector<MapHost> hosts(const Rmaps& rmaps, const MapPolicy& policy) const {
    const auto* qualified = rmaps.extension<QualifiedRmaps>();
    const bool has_topology = policy.level != Level::host || policy.by == "rankfile" ||
                              (qualified != nullptr && qualified->needs_topology(policy, {}));
    const std::span<const std::uint32_t> room = policy.level == Level::host ? std::span(whole_room_) : package_room_;
    const auto host = [&](const char* name, std::uint32_t slots) {
      return MapHost{
          .name = name, .slots = slots, .limit = slots, .room = room, .topology = has_topology ? &topology_ : nullptr};
    };
    return {host("a", 2), host("b", 4), host("c", 2)};
  }

  Mapping map(Rmaps& rmaps, const MapPolicy& policy, std::uint32_t count) const {
    const auto offered = hosts(rmaps, policy);
    const auto lines = std::span(lines_).first(policy.by == "seq" || policy.by == "rankfile" ? lines_.size() : 0);
    return rmaps.map({.policy = policy, .count = count, .default_count = 8, .hosts = offered, .lines = lines});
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
  CHECK_RULE("It takes the policy of its own name, or one of Muster's.", !policies.empty());
  return policies;
}

TEST(rmaps_declines_a_policy_that_it_does_not_know_with_a_reason,
     "It declines a policy that it does not know, with a reason.") {
  Subject<Rmaps> rmaps;
  CHECK(!rmaps->declines({"no_such_policy"}).value_or("").empty());
}

TEST(rmaps_seats_every_rank_once_within_the_limits,
     "Where they fit, it gives as many seats as -n says, or at least one without -n, and needs no qualifier.") {
  Subject<Rmaps> rmaps;
  const SmallCluster cluster;
  for (const MapPolicy& policy : policies_taken(*rmaps)) {
    for (std::uint32_t count = 0; count <= 6; ++count) {
      const Mapping mapping = cluster.map(*rmaps, policy, count);
      CHECK(count == 0 ? !mapping.seats.empty() : mapping.seats.size() == count);
      const auto is_on_host = [](const IdSet& pus) { return !pus.empty() && (pus & IdSet::between(0, 4)) == pus; };
      CHECK_RULE("If it sets pus, each seat has one or more of its host's hardware threads.",
                 mapping.pus.empty() ||
                     (mapping.pus.size() == mapping.seats.size() && std::ranges::all_of(mapping.pus, is_on_host)));
      auto hosts = cluster.hosts(*rmaps, policy);
      for (const Seat seat : mapping.seats) {
        CHECK_RULE("Each seat is on a host and an object of the request.",
                   seat.host < hosts.size() && seat.object < hosts[seat.host].room.size());
        CHECK_RULE("No host gets more seats than its limit.", hosts[seat.host].limit-- > 0);
      }
    }
  }
}

TEST(rmaps_names_its_qualifiers_so_that_they_can_be_typed,
     "A qualifier's name has only lower-case letters, digits, '_' and '-'.") {
  Subject<Rmaps> rmaps;
  const auto* qualified = rmaps->extension<QualifiedRmaps>();
  if (qualified == nullptr) return;
  for (const std::string& name : qualified->qualifier_names())
    CHECK(!name.empty() && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string::npos);
}

TEST(rmaps_gives_the_same_answer_when_asked_again, "It gives the same mapping for the same request.") {
  Subject<Rmaps> rmaps;
  const SmallCluster cluster;
  for (const MapPolicy& policy : policies_taken(*rmaps))
    CHECK(encode(cluster.map(*rmaps, policy, 5)) == encode(cluster.map(*rmaps, policy, 5)));
}

TEST(rmaps_falls_short_or_refuses_when_the_ranks_do_not_fit,
     "Where the ranks do not fit, it gives fewer seats or throws a usage error.") {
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
