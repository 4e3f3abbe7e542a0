// From options to a PlacementRequest: the client parses command lines with this, and the head the info keys of spawns.
#pragma once

#include <string>
#include <vector>

#include "framework/mca/registry.hpp"
#include "runtime/parsing/placement_options.hpp"
#include "runtime/protocol/placement_request.hpp"

namespace muster::parsing {

/// Reads the files and checks the words, or throws a usage error. Later programs inherit the first one's policies.
protocol::PlacementRequest make_request(mca::Registry& registry, const std::vector<PlacementOptions>& programs,
                                        const Dialect& dialect = dialects.front());

/// The encoded topology for --topology, from an hwloc XML file or synthetic string. Throws a usage error.
Bytes read_topology(mca::Registry& registry, const std::string& file_or_synthetic);

}  // namespace muster::parsing
