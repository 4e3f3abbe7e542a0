// Who is whose child. It follows from the ids and the fan-out, and not from who has started whom.
//
// The hosts that a DVM starts with are cut into at most `fan_out` even blocks. The first of each block is a child of
// the head, and cuts the rest of its block in the same way. So a branch is a range of ids and a run of host names.
// Workers that join later fill a tree of their own under the head, level by level, since their number is not known.
#pragma once

#include <muster/id_set.hpp>
#include <vector>

#include "runtime/protocol/tree.hpp"

namespace muster::overlay {

using protocol::DaemonId;

class Shape {
 public:
  Shape(DaemonId first_joiner, std::uint32_t fan_out) : first_joiner_(first_joiner), fan_out_(fan_out) {}

  /// The daemons from a child of the head down to this one. None for the head.
  std::vector<DaemonId> path_to(DaemonId id) const;
  /// Not for the head.
  DaemonId parent_of(DaemonId id) const;
  /// Without the workers that join.
  std::vector<DaemonId> children_of(DaemonId id) const;
  /// The daemon and all below it. A joiner's branch includes the ids of workers that have yet to join; the head's
  /// includes no joiner.
  IdSet branch_of(DaemonId id) const;

 private:
  IdSet::Range block_with(DaemonId id, IdSet::Range hosts) const;
  IdSet::Range listed_branch_of(DaemonId id) const;

  DaemonId first_joiner_;
  std::uint64_t fan_out_;
};

}  // namespace muster::overlay
