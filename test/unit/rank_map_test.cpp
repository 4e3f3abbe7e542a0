// The map in the launch message, and the hardware that its bindings refer to.
#include "framework/job/rank_map.hpp"

#include <numeric>

#include "framework/hardware/hardware.hpp"
#include "framework/hardware/system_cores.hpp"
#include "framework/hardware/topology.hpp"
#include "test/sim/seed.hpp"
#include "test/support/sandbox.hpp"
#include "test/support/temporary_folder.hpp"

namespace muster::test::placing_tests {
namespace {

/// Stretches of ranks in no order, and stretches that repeat.
struct RandomMap {
  RandomMap(sim::Chance& chance, std::uint32_t host_count, std::uint32_t ranks, bool repeats)
      : hosts(host_count), bindings(host_count) {
    std::iota(hosts.begin(), hosts.end(), 0);
    for (std::uint32_t at = 1; at < host_count; ++at) std::swap(hosts[at], hosts[chance.below(at + 1)]);
    while (hosts.size() < ranks) {
      hosts.push_back(chance.below(host_count));
      const std::size_t period = 1 + chance.below(hosts.size());
      for (std::uint32_t more = repeats ? chance.below(30) : 0; more > 0; --more)
        hosts.push_back(hosts[hosts.size() - period]);
    }
    for (const auto host : hosts) {
      const std::uint32_t first = chance.below(repeats ? 4 : 512);
      bindings[host].push_back(chance.one_in(9)
                                   ? Binding{Binding::Kind::none}
                                   : Binding{Binding::Kind::given, IdSet::between(first, first + 1 + chance.below(2))});
    }
    BindingTable table;
    for (const auto& pattern : bindings) table.add_host(table.add_pattern(pattern));
    bytes = encode(RankMap(hosts, std::move(table)));
  }

  std::vector<std::uint32_t> hosts;
  std::vector<std::vector<Binding>> bindings;
  Bytes bytes;
};

void check_consistent(const RankMap& map) {
  std::uint32_t ranks = 0;
  for (std::uint32_t host = 0; host < map.host_count(); ++host) {
    const IdSet here = map.ranks_on(host);
    CHECK(!here.empty() && map.bindings_on(host).size() == here.size());
    for (const Rank rank : here) CHECK_EQUAL(map.host_of(rank), host);
    ranks += here.size();
  }
  CHECK_EQUAL(ranks, map.size());
}

TEST(rank_map_gives_back_any_placement) {
  sim::for_seeds(300, [](std::uint64_t seed) {
    sim::Chance chance(seed);
    const std::uint32_t hosts = 1 + chance.below(9);
    const RandomMap original(chance, hosts, chance.below(150), true);
    const auto map = decode<RankMap>(original.bytes);
    check_consistent(map);
    CHECK_EQUAL(map.size(), original.hosts.size());
    for (Rank rank = 0; rank < map.size(); ++rank) CHECK_EQUAL(map.host_of(rank), original.hosts[rank]);
    for (std::uint32_t host = 0; host < hosts; ++host) CHECK(map.bindings_on(host) == original.bindings[host]);
  });
}

TEST(rank_map_takes_at_most_8_bytes_a_rank_when_irregular) {
  sim::Chance chance(1);
  for (const std::uint32_t hosts : {10, 5000, 10000})
    CHECK(RandomMap(chance, hosts, 10000, false).bytes.size() <= 8 * 10000);
}

TEST(rank_map_that_is_damaged_is_refused_or_still_consistent) {
  sim::for_seeds(1500, [](std::uint64_t seed) {
    sim::Chance chance(seed);
    Bytes bytes = RandomMap(chance, 3, 8, true).bytes;
    bytes[chance.below(bytes.size())] = static_cast<char>(chance.below(16));
    RankMap map;
    try {
      map = decode<RankMap>(bytes);
    } catch (const Error& error) {
      CHECK_CONTAINS(error.what(), "malformed");
    }
    check_consistent(map);
  });
}

std::string listed(const std::vector<IdSet>& sets) {
  std::string text;
  for (const IdSet& set : sets) text += concat(text.empty() ? "" : " ", set.to_string());
  return text;
}

TEST(hardware_without_hwloc_agrees_with_hwloc) {
  Sandbox box;
  const auto hardware = local_hardware(box.registry);
  const auto topology = decode_topology(hardware->topology());
  std::vector<IdSet> cores;
  for (const IdSet& core : topology.at(Level::core)) cores.push_back(hardware->cpus_of(core));
  CHECK_EQUAL(listed(hardware->cores()), listed(cores));
  CHECK_EQUAL(hardware->cpus_of(topology.at(Level::host)[0]), allowed_cpus());
}

TEST(hardware_orders_cores_by_package_where_the_kernel_alternates) {
  const TemporaryFolder system;
  for (int cpu = 0; cpu < 8; ++cpu) {
    system.write(concat("cpu/cpu", cpu, "/topology/core_siblings_list"), cpu % 2 == 0 ? "0,2,4,6\n" : "1,3,5,7\n");
    system.write(concat("cpu/cpu", cpu, "/topology/thread_siblings_list"), concat(cpu % 4, ',', cpu % 4 + 4, '\n'));
  }
  CHECK_EQUAL(listed(system_cores(IdSet::between(0, 8), system.path())), "0,4 2,6 1,5 3,7");
  CHECK_EQUAL(listed(system_cores(IdSet::between(1, 6), system.path())), "1,5 3 2 4");
}

TEST(hardware_descriptions_are_checked) {
  Sandbox box;
  const auto plain = decode_topology(described_topology(box.registry, "pu:3"));
  CHECK_EQUAL(listed(plain.at(Level::core)), "0 1 2");
  CHECK_EQUAL(listed(plain.at(Level::package)), "0-2");
  CHECK_EQUAL(listed(decode_topology(described_topology(box.registry, "pack:2 [numa] [numa] pu:2")).at(Level::numa)),
              "0-1 2-3");
  for (const char* source : {"", "nonsense", "/", "/dev/null", "pack:1000 core:1000 pu:1000"})
    CHECK_EQUAL(ERROR_OF(described_topology(box.registry, source)).status(), status::usage);
  CHECK_CONTAINS(ERROR_OF(decode_topology(encode(Topology{}))).what(), "malformed");
}

TEST(rank_map_orders_hosts_by_their_lowest_ranks) {
  BindingTable table;
  for (int host = 0; host < 4; ++host) table.add_host(table.pattern_of({Binding()}));
  const RankMap map(std::vector<std::uint32_t>{2, 3, 2, 3, 0, 1}, table);
  CHECK_EQUAL(concat(map.order_of(0), map.order_of(1), map.order_of(2), map.order_of(3)), "2301");
}

}  // namespace
}  // namespace muster::test::placing_tests
