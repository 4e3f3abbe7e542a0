// How many of a program's ranks each host may have.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/head/placement/binder.hpp"
#include "runtime/head/placement/candidates.hpp"
#include "runtime/head/placement/device_stock.hpp"
#include "runtime/head/placement/placement.hpp"

namespace muster::placement {

/// What the counts of slots and the devices allow on one host. CPUs may allow less.
struct Offer {
  const Node* node = nullptr;
  const Layout* layout = nullptr;
  /// Null unless the program asks for devices.
  const DeviceStock* stock = nullptr;
  /// By NOLOCAL, or by having no slots at all.
  bool barred = false;
  /// The ranks that it gets without -n, and the most that it may get.
  std::uint32_t slots = 0;
  std::uint32_t limit = MapHost::unlimited;
  /// The count that sets the limit, and whether that is its max_slots.
  const Host* limited_by = nullptr;
  bool by_max_slots = false;
  /// What a rank needs, if it is the host's memory that sets the limit.
  std::uint64_t limiting_memory = 0;
  /// Beyond this many ranks it is oversubscribed against a count that someone gave.
  std::uint32_t granted = MapHost::unlimited;

  /// The limit, or less if the CPUs run out first.
  std::uint32_t room() const { return std::min(limit, layout->exclusive ? layout->capacity : limit); }
};

/// `placed` are the job's ranks on that node so far.
Offer make_offer(const protocol::ProgramRequest& program, const Candidate& candidate, const Node& node,
                 const Layout& layout, const DeviceStock* stock, std::uint32_t placed, Company company);
/// Lowers an offer to the ranks whose memory the host has free.
void limit_by_memory(Offer& offer, const protocol::ProgramRequest& program, std::uint64_t per_rank,
                     std::uint32_t placed, Company company);

}  // namespace muster::placement
