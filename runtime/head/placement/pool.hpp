// Places a job's ranks on the hosts of a DVM, and keeps account of what running jobs hold. attempt.hpp says how
// a request becomes a placement.
#pragma once

#include <map>
#include <muster/ras.hpp>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "framework/mca/registry.hpp"
#include "runtime/head/placement/node.hpp"
#include "runtime/head/placement/placement.hpp"
#include "runtime/protocol/placement_request.hpp"

namespace muster::placement {

class JobPlacer;

/// What the nodes have yet to report before a request can be placed.
enum class MissingInfo : std::uint8_t { nothing, cores_and_memory, topologies, devices };

/// The nodes of a DVM, numbered as their daemons are.
class Pool {
 public:
  /// Nodes are filled in the order in which they are added, whatever their numbers.
  void add(std::uint32_t node, Host host, bool is_own = false);
  void remove(const IdSet& nodes);
  /// A draining node gets no further job, but the jobs on it keep their reservations. resume() puts it last.
  void drain(const IdSet& nodes);
  void resume(const IdSet& nodes);
  const std::map<std::uint32_t, Node>& draining() const { return draining_; }
  /// Like nodes(), it leaves out draining nodes.
  bool empty() const { return nodes_.empty(); }
  void set_cores(const IdSet& nodes, std::uint32_t cores);
  void set_memory(const IdSet& nodes, std::uint64_t bytes);
  /// Takes Hardware::topology(), which gives the number of cores as well.
  void set_topology(const IdSet& nodes, BytesView topology);
  /// Takes an encoded Devices.
  void set_devices(const IdSet& nodes, BytesView devices);

  /// What the request needs and some node has not reported yet. Devices are named only once the topologies are known.
  MissingInfo missing_info(const protocol::PlacementRequest& request) const;

  struct Outcome {
    std::optional<Placement> placement;
    /// Without a placement: what the job waits for.
    std::string obstacle;
    /// The mapper has turned out to need the topologies, which missing_info() cannot foresee.
    bool needs_topologies = false;
  };
  /// Uses only the slots and cores that `occupancy` leaves free. A job that is allowed more ranks than its hosts have
  /// slots waits until those hosts are idle. Throws a usage error if the request can never fit.
  Outcome place(mca::Registry& registry, const protocol::PlacementRequest& request,
                Occupancy occupancy = Occupancy::other_jobs) const;

  void hold(const Placement& placement);
  void release(const Placement& placement);
  /// Frees the slots and cores of the `lost` ranks on one host of a placement that is held, and takes them out of its
  /// reservation. `lost` includes the ranks of earlier calls.
  void vacate(Placement& placement, std::uint32_t host, const IdSet& lost);

  /// 0 for a node that has a slot for each core, until it has reported its cores.
  std::uint32_t slots(std::uint32_t node) const;
  std::uint32_t busy_slots(std::uint32_t node) const;
  /// Over all nodes. Quick.
  std::uint32_t free_slots() const;
  /// Null for a node that is not in the pool.
  const Node* find(std::uint32_t node) const;
  std::span<const Node> nodes() const { return nodes_; }

 private:
  std::size_t position_of(std::uint32_t serial) const;
  template <class Change>
  void update(std::uint32_t node, Change apply);
  void add_to_totals(const Node& node, std::int64_t sign);
  void append(Node node);
  Result<Placement> attempt(JobPlacer& placer, Occupancy occupancy) const;

  std::vector<Node> nodes_;
  std::map<std::uint32_t, Node> draining_;
  /// The serial of each of `nodes_`, by its number.
  std::unordered_map<std::uint32_t, std::uint32_t> serials_;
  std::uint32_t next_serial_ = 0;
  std::map<Bytes, std::shared_ptr<const NumberedTopology>, std::less<>> topology_kinds_;
  std::map<Bytes, std::shared_ptr<const Devices>, std::less<>> device_kinds_;
  // Totals over `nodes_`, which add_to_totals() keeps.
  std::set<std::uint32_t> serials_with_room_;
  std::int64_t free_slots_ = 0;
  std::int64_t busy_slots_ = 0;
  std::int64_t counted_by_cores_ = 0;
  std::int64_t lacking_cores_ = 0;
  std::int64_t lacking_topology_ = 0;
  std::int64_t lacking_devices_ = 0;
};

}  // namespace muster::placement
