// Which of the pool's hosts a program may use, and in what order.
#pragma once

#include <span>

#include "runtime/head/placement/node.hpp"
#include "runtime/protocol/placement_request.hpp"

namespace muster::placement {

/// A node that a choice of hosts includes.
struct Candidate {
  /// In the pool's order.
  std::uint32_t position = 0;
  /// The ranks of the programs with this choice.
  std::uint32_t taken = 0;
  /// What the request says of it, if anything.
  const Host* named = nullptr;
  const protocol::BindingCycle* binding = nullptr;
};

struct Candidates {
  struct Turn {
    std::uint32_t host = 0;
    std::uint32_t ranks = 0;
  };

  std::vector<Candidate> hosts;
  /// These two have the hosts' positions in `hosts`.
  std::vector<MapLine> lines;
  std::vector<Turn> turns;
  /// The lines that went to earlier programs, or the ranks that have had their turn.
  std::uint32_t used_lines = 0;
};

/// For each of the request's choices, and at least one. Throws a usage error for a host that the pool lacks.
std::vector<Candidates> candidates_for(const protocol::PlacementRequest& request, std::span<const Node> nodes,
                                       const mca::Services& services);

/// Those hosts of one choice that the pool still has.
std::vector<Candidate> present_hosts(const protocol::PlacementRequest& request, std::uint32_t choice,
                                     std::span<const Node> nodes, const mca::Services& services);

/// A line for each of `count` ranks, or with 0 for each of one round. It goes on after the `done` of earlier programs.
std::vector<MapLine> deal_turns(std::span<const Candidates::Turn> turns, std::uint32_t done, std::uint32_t count);

}  // namespace muster::placement
