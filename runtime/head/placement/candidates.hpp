// Which of the pool's hosts a program may use, and in what order.
#pragma once

#include <span>

#include "runtime/head/placement/node.hpp"
#include "runtime/protocol/placement_request.hpp"

namespace muster::placement {

/// A node that a choice of hosts includes.
struct Candidate {
  /// The node's position among those of the attempt.
  std::uint32_t position = 0;
  /// How many ranks the programs with this choice have here so far.
  std::uint32_t taken = 0;
  /// The request's entry for this host, and the host's own cycle of bindings; null where there is none.
  const Host* named = nullptr;
  const protocol::BindingCycle* binding = nullptr;
};

struct Candidates {
  struct Turn {
    std::uint32_t host = 0;
    std::uint32_t ranks = 0;
  };

  std::vector<Candidate> hosts;
  /// Lines and turns name a host by its position in `hosts`.
  std::vector<MapLine> lines;
  std::vector<Turn> turns;
  /// How many ranks of earlier programs have taken a line or a turn.
  std::uint32_t used_lines = 0;
};

/// One for each of the request's choices, or one with all nodes if the request has no choice. Throws a usage error for
/// a host that the pool lacks.
std::vector<Candidates> candidates_for(const protocol::PlacementRequest& request, std::span<const Node> nodes,
                                       const mca::Services& services);

/// Those hosts of one choice that the pool still has.
std::vector<Candidate> present_hosts(const protocol::PlacementRequest& request, std::uint32_t choice,
                                     std::span<const Node> nodes, const mca::Services& services);

/// A line for each of `count` ranks, or for one whole round if `count` is 0. The turns go on after the `done` ranks of
/// earlier programs.
std::vector<MapLine> deal_turns(std::span<const Candidates::Turn> turns, std::uint32_t done, std::uint32_t count);

}  // namespace muster::placement
