// An attempt at placing a job: how a PlacementRequest becomes a Placement.
//
// The programs are placed one after another into a PartialPlacement, each in these steps:
//
//   candidates   which nodes the program may use, and in what order
//   capacity     how many ranks each may get, by its slots, CPUs, devices and memory
//   map          an rmaps component seats the ranks on hosts and objects
//   rank         the seats are put into the order of --rank-by
//   bind         each rank gets its CPUs and devices
//
// Invariants:
// 1. An attempt changes no node. A placement takes effect only by Pool::hold(), so an attempt can be repeated or
//    dropped, and the same request on the same nodes gives the same placement.
// 2. A job is placed whole or not at all.
// 3. A mapper is not trusted. Its seats are checked, and no host gets more ranks than HostCapacity::limit.
// 4. Two ranks of a job claim the same CPU only if overloading is allowed, or the mapper or a BindingCycle says so.
//    Unless the occupancy is `idle`, no rank is bound to a core that another job holds.
// 5. Bindings and devices are worked out once for all like hosts, which share the result by pointer.
#pragma once

#include <map>
#include <span>

#include "framework/mca/registry.hpp"
#include "runtime/head/placement/node.hpp"
#include "runtime/head/placement/placement.hpp"
#include "runtime/parsing/mapper.hpp"
#include "runtime/protocol/placement_request.hpp"

namespace muster::placement {

/// Thrown where a mapper turns out to need a topology that some node has not reported yet.
struct TopologyUnknown {};

/// Which of the pool's nodes an attempt is given. With only the first few, it fails rather than give a host more ranks
/// than the host has slots and CPUs for, since further hosts could take them.
enum class NodeRange : std::uint8_t { all, first_few };

/// Makes the attempts for one request, and selects each program's mapper only once for all of them.
class JobPlacer {
 public:
  JobPlacer(mca::Registry& registry, const protocol::PlacementRequest& request)
      : registry_(registry), request_(request) {}

  /// Whether the job fills the hosts in their order, so that hosts after the last one that it uses make no difference.
  bool takes_first_hosts();
  /// On idle nodes an error is a refusal for the user. Otherwise its cause says what the job waits for.
  Result<Placement> attempt(std::span<const Node> nodes, Occupancy occupancy, NodeRange range = NodeRange::all);

 private:
  const parsing::Mapper& mapper_of(const protocol::ProgramRequest& program);
  Placement place_programs(std::span<const protocol::ProgramRequest> programs, std::span<const Node> nodes,
                           Occupancy occupancy, NodeRange range);

  mca::Registry& registry_;
  const protocol::PlacementRequest& request_;
  std::map<const protocol::ProgramRequest*, parsing::Mapper> mappers_;
};

}  // namespace muster::placement
