#include "runtime/overlay/shape.hpp"

#include <algorithm>
#include <limits>

namespace muster::overlay {

using protocol::head_id;

IdSet::Range Shape::block_with(DaemonId id, IdSet::Range hosts) const {
  const std::uint64_t length = hosts.end - hosts.first;
  const std::uint64_t blocks = std::min(length, fan_out_);
  const std::uint64_t block = ((id - hosts.first + 1) * blocks - 1) / length;
  const auto start = [&](std::uint64_t index) { return static_cast<DaemonId>(hosts.first + index * length / blocks); };
  return {start(block), start(block + 1)};
}

IdSet::Range Shape::listed_branch_of(DaemonId id) const {
  IdSet::Range branch{head_id, first_joiner_};
  while (branch.first != id) branch = block_with(id, {branch.first + 1, branch.end});
  return branch;
}

std::vector<DaemonId> Shape::path_to(DaemonId id) const {
  std::vector<DaemonId> path;
  if (id < first_joiner_) {
    for (IdSet::Range branch{head_id, first_joiner_}; branch.first != id; path.push_back(branch.first))
      branch = block_with(id, {branch.first + 1, branch.end});
    return path;
  }
  // Counted from 1, with the head as 0, joiner J has the parent (J - 1) / fan_out.
  for (std::uint64_t joiner = id - first_joiner_ + 1; joiner > 0; joiner = (joiner - 1) / fan_out_)
    path.push_back(static_cast<DaemonId>(first_joiner_ + joiner - 1));
  std::ranges::reverse(path);
  return path;
}

DaemonId Shape::parent_of(DaemonId id) const {
  const auto path = path_to(id);
  return path.size() > 1 ? path[path.size() - 2] : head_id;
}

std::vector<DaemonId> Shape::children_of(DaemonId id) const {
  if (id >= first_joiner_) return {};
  const IdSet::Range below{id + 1, listed_branch_of(id).end};
  std::vector<DaemonId> children;
  for (DaemonId child = below.first; child < below.end; child = block_with(child, below).end) children.push_back(child);
  return children;
}

IdSet Shape::branch_of(DaemonId id) const {
  constexpr std::uint64_t no_id = std::numeric_limits<DaemonId>::max();
  IdSet branch;
  if (id < first_joiner_) {
    branch.insert(listed_branch_of(id));
  } else if (fan_out_ == 1) {
    branch.insert({id, static_cast<DaemonId>(no_id)});
  } else {
    const auto first_child = [&](std::uint64_t one) { return first_joiner_ + (one - first_joiner_ + 1) * fan_out_; };
    for (std::uint64_t first = id, end = first + 1; first < no_id; first = first_child(first), end = first_child(end)) {
      end = std::min(end, no_id);
      branch.insert({static_cast<DaemonId>(first), static_cast<DaemonId>(end)});
    }
  }
  return branch;
}

}  // namespace muster::overlay
