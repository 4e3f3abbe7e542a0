// Which of the pool's hosts a program may use, and how many ranks each may have.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/head/placement/binder.hpp"
#include "runtime/head/placement/node.hpp"
#include "runtime/head/placement/placement.hpp"

namespace muster::placement {

/// A node that a choice of hosts includes.
struct Candidate {
  /// In the pool's order.
  std::uint32_t position = 0;
  /// The ranks of the programs with this choice.
  std::uint32_t taken = 0;
  /// What the request says of it, if anything.
  const Host* named = nullptr;
};

struct Candidates {
  std::vector<Candidate> hosts;
  /// With the hosts' positions in `hosts`. The first `used_lines` went to earlier programs.
  std::vector<MapLine> lines;
  std::uint32_t used_lines = 0;
};

/// Throws a usage error for a host that the pool lacks.
Candidates candidates_for(const protocol::HostChoice& choice, std::span<const Node> nodes, const std::string& own_name);

/// What the counts of slots allow on one host. CPUs may allow less.
struct Offer {
  const Node* node = nullptr;
  const Layout* layout = nullptr;
  /// By NOLOCAL, or by having no slots at all.
  bool barred = false;
  /// The ranks that it gets without -n, and the most that it may get.
  std::uint32_t slots = 0;
  std::uint32_t limit = MapHost::unlimited;
  /// The count that sets the limit, and whether that is its max_slots.
  const Host* limited_by = nullptr;
  bool by_max_slots = false;
  /// Beyond this many ranks it is oversubscribed against a count that someone gave.
  std::uint32_t granted = MapHost::unlimited;

  /// The limit, or less if the CPUs run out first.
  std::uint32_t room() const { return std::min(limit, layout->exclusive ? layout->capacity : limit); }
};

/// `placed` are the job's ranks on that node so far.
Offer make_offer(const protocol::ProgramRequest& program, const Candidate& candidate, const Node& node,
                 const Layout& layout, std::uint32_t placed, Company company);

}  // namespace muster::placement
