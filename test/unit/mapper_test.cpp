// What a plugin's mapper is told, and what becomes of the CPUs that it chooses.
#include "test/unit/placing.hpp"

namespace muster::test::placing_tests {
namespace {

/// Knows nothing of qualifiers or topologies. Fills the hosts in order, from hardware thread 4 on.
class PinningMapper final : public Rmaps {
 public:
  Refusal declines(const MapPolicy& policy) override { return policy.by == "pinning" ? Refusal() : "not its own"; }

  Mapping map(const MapRequest& request) override {
    Mapping mapping;
    for (std::uint32_t rank = 0; rank < request.count; ++rank) {
      mapping.seats.push_back({rank / request.hosts[0].slots});
      mapping.pus.push_back(IdSet::of(4 + rank));
    }
    return mapping;
  }
};

/// Refuses every job with what it was told, unless it is given QUIET.
class TellingMapper final : public QualifiedRmaps {
 public:
  Refusal declines(const MapPolicy& policy) override { return policy.by == "telling" ? Refusal() : "not its own"; }
  std::vector<std::string> qualifier_names() const override { return {"file", "hardware", "list", "quiet", "s"}; }
  bool needs_topology(const MapPolicy& /*policy*/, const MapQualifiers& given) const override {
    return given.contains("hardware");
  }

  Mapping map_qualified(const MapRequest& request, const MapQualifiers& given) override {
    if (given.contains("quiet")) return {.seats = std::vector<Seat>(request.count)};
    std::string told = request.policy.span ? "span " : "";
    for (const auto& [name, value] : given) told += concat(name, '=', value, ' ');
    const Topology* topology = request.hosts[0].topology;
    throw usage_error(concat(told, "cores=", topology != nullptr ? topology->at(Level::core).size() : 0));
  }
};

constexpr ComponentDescriptor pinning_mapper = describe_component<PinningMapper>("pinning", {});
constexpr ComponentDescriptor telling_mapper = describe_component<TellingMapper>("telling", {});

struct WithMappers : Placing {
  WithMappers() {
    catalog.add(pinning_mapper);
    catalog.add(telling_mapper);
    start("-H a:2,b:2");
  }

  std::string told(const std::string& qualifiers) { return ERROR_OF(place("--map-by telling" + qualifiers)).what(); }
};

TEST(mapper_gets_its_own_qualifiers_beside_musters) {
  WithMappers placing;
  CHECK_EQUAL(placing.told(""), "cores=0");
  CHECK_EQUAL(placing.told(":LIST=A,b=c:span"), "span list=A,b=c cores=0");
  CHECK_EQUAL(placing.told(":S,File=x"), "file=x s= cores=0");
  CHECK_EQUAL(placing.told(":hard"), "hardware= cores=16");
}

TEST(mapper_that_looks_at_the_topology_need_not_bind) {
  WithMappers placing;
  CHECK_EQUAL(placing.show(placing.place("-n 2 --map-by telling:quiet:hardware")), "a:* a:*");
}

TEST(mapper_refuses_by_name_a_qualifier_that_it_lacks) {
  WithMappers placing;
  CHECK_CONTAINS(placing.told(":WIDTH=4"), "found 'WIDTH'");
  CHECK_CONTAINS(ERROR_OF(placing.request("--map-by pinning:LIST=4")).what(), "found 'LIST'");

  // As where the client has a newer plugin than a standing head.
  auto request = placing.request("-n 1 --map-by pinning");
  request.programs[0].qualifiers["width"] = "4";
  CHECK_CONTAINS(ERROR_OF(placing.pool.place(placing.registry, request)).what(), "pinning has no qualifier 'width'");
}

TEST(mapper_binds_to_the_cpus_that_it_chooses) {
  WithMappers placing;
  const auto shown = [&](const std::string& line) { return placing.show(placing.place(line + " --map-by pinning")); };
  CHECK_EQUAL(shown("-n 3"), "a:4 a:5 b:6");
  CHECK_EQUAL(shown("-n 4 --rank-by node"), "a:4 b:6 a:5 b:7");
  CHECK_EQUAL(shown("-n 2 --bind-to none"), "a:none a:none");
}

TEST(mapper_waits_for_cpus_that_another_job_holds) {
  WithMappers placing;
  const auto first = placing.run("-n 1 --map-by pinning");
  CHECK_CONTAINS(placing.try_place("-n 1 --map-by pinning").obstacle, "hardware threads 4 are not free");
  placing.pool.release(first);
  CHECK_EQUAL(placing.show(placing.place("-n 1 --map-by pinning")), "a:4");
}

TEST(mapper_cannot_choose_cpus_that_the_host_lacks) {
  Placing placing;
  placing.catalog.add(pinning_mapper);
  placing.start("-H a:2", "core:4 pu:1");
  CHECK_CONTAINS(ERROR_OF(placing.place("-n 1 --map-by pinning")).what(), "threads {4}, but the host allows 0-3");
}

}  // namespace
}  // namespace muster::test::placing_tests
