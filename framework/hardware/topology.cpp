#include "framework/hardware/topology.hpp"

#include <array>
#include <muster/codec.hpp>

#include "framework/hardware/hwloc_support.hpp"

namespace muster {

std::string_view name_of(Level level) {
  constexpr std::array<std::string_view, level_count> names{"hwthread", "core", "l1cache", "l2cache",
                                                            "l3cache",  "numa", "package", "node"};
  return names.at(static_cast<std::size_t>(level));
}

NumberedTopology decode_topology(BytesView bytes) {
  Discovery discovery = decode<Discovery>(bytes);
  NumberedTopology topology{std::move(discovery.topology), std::move(discovery.cpus)};
  Reader::require(topology.levels.size() == level_count && topology.at(Level::host).size() == 1,
                  "a topology has the wrong levels");
  const auto pus = static_cast<std::uint32_t>(topology.at(Level::hwthread).size());
  Reader::require(pus > 0 && pus <= max_pus && pus == topology.cpus.size(), "a topology has an impossible size");
  for (std::size_t level = 0; level < level_count; ++level) {
    const bool is_cache = Level(level) >= Level::l1cache && Level(level) <= Level::l3cache;
    if (is_cache && topology.levels[level].empty()) continue;
    std::uint32_t end = 0;
    for (const IdSet& object : topology.levels[level]) {
      Reader::require(object.ranges().size() == 1 && object[0] == end, "a topology's objects are out of order");
      end += object.size();
    }
    Reader::require(end == pus, "a level of a topology does not cover the host");
  }
  return topology;
}

Topology restricted(const Topology& topology, const IdSet& pus) {
  Topology part;
  for (const auto& objects : topology.levels) {
    auto& kept = part.levels.emplace_back();
    for (const IdSet& object : objects) {
      if (IdSet left = object & pus; !left.empty()) kept.push_back(std::move(left));
    }
  }
  return part;
}

IdSet covering(const std::vector<IdSet>& objects, const IdSet& pus) {
  IdSet whole;
  for (const IdSet& object : objects) {
    if (!(object & pus).empty()) whole.insert(object);
  }
  return whole;
}

}  // namespace muster
