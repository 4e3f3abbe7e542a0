// Decodes the topologies that hosts send, and takes parts of them.
#pragma once

#include <muster/bytes.hpp>
#include <muster/rmaps.hpp>
#include <string_view>

namespace muster {

/// The most hardware threads in a host.
inline constexpr std::uint32_t max_pus = 1U << 16;
inline constexpr std::size_t level_count = static_cast<std::size_t>(Level::host) + 1;

/// As --map-by spells it.
std::string_view name_of(Level level);

struct NumberedTopology : Topology {
  /// The operating system's number for each logical hardware thread.
  std::vector<std::uint32_t> cpus;
};

/// Refuses a topology whose levels are not each a division of the host's hardware threads.
NumberedTopology decode_topology(BytesView bytes);

/// The objects cut down to those hardware threads, without the ones of which nothing is left.
Topology restricted(const Topology& topology, const IdSet& pus);

/// The union of the objects that have any of those hardware threads.
IdSet covering(const std::vector<IdSet>& objects, const IdSet& pus);

}  // namespace muster
