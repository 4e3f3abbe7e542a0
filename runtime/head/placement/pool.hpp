// Places a job's ranks on the hosts of a DVM, and keeps account of what running jobs hold.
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

/// What must be known of the nodes before a request can be placed.
enum class Need : std::uint8_t { nothing, cores_and_memory, topologies, devices };

/// The nodes of a DVM, numbered as their daemons are.
class Pool {
 public:
  /// Nodes are filled in the order in which they are added, whatever their numbers.
  void add(std::uint32_t node, Host host, bool is_own = false);
  void remove(const IdSet& nodes);
  /// A node that is withdrawn is offered to no further job, but those that it has keep their shares.
  void withdraw(const IdSet& nodes);
  void offer_again(const IdSet& nodes);
  const std::map<std::uint32_t, Node>& withdrawn() const { return withdrawn_; }
  /// Like nodes(), it leaves out those that are withdrawn.
  bool empty() const { return nodes_.empty(); }
  void set_cores(const IdSet& nodes, std::uint32_t cores);
  void set_memory(const IdSet& nodes, std::uint64_t bytes);
  /// Takes Hardware::topology(), which tells the cores as well.
  void set_topology(const IdSet& nodes, BytesView topology);
  /// Takes an encoded Devices.
  void set_devices(const IdSet& nodes, BytesView devices);

  /// What some node has yet to tell. Devices come after topologies.
  Need needs(const protocol::PlacementRequest& request) const;

  struct Outcome {
    std::optional<Placement> placement;
    /// Without a placement: what the job waits for.
    std::string obstacle;
    /// Or else that its mapper needs the topologies, which needs() could not foresee.
    bool needs_topologies = false;
  };
  /// Uses only the slots and cores that the company does not hold. A job that is larger than all its hosts' slots,
  /// where that is allowed, waits until they are idle. Throws a usage error if the request can never fit.
  Outcome place(mca::Registry& registry, const protocol::PlacementRequest& request,
                Company company = Company::other_jobs) const;

  void hold(const Placement& placement);
  void release(const Placement& placement);
  /// Frees the slots and cores of the `lost` ranks on one host of a placement that is held, and takes them out of its
  /// share. `lost` includes those of earlier calls.
  void vacate(Placement& placement, std::uint32_t host, const IdSet& lost);

  /// A node's slots; 0 while they wait for its cores to be known.
  std::uint32_t slots(std::uint32_t node) const;
  std::uint32_t busy_slots(std::uint32_t node) const;
  /// Over all nodes. Quick.
  std::uint32_t free_slots() const;
  /// Null for one that is not in the pool.
  const Node* find(std::uint32_t node) const;
  std::span<const Node> nodes() const { return nodes_; }

 private:
  template <class Change>
  void change(std::uint32_t node, Change apply);
  void count(const Node& node, std::int64_t sign);
  void append(Node node);
  Result<Placement> attempt(mca::Registry& registry, const protocol::PlacementRequest& request, Company company) const;

  std::vector<Node> nodes_;
  std::map<std::uint32_t, Node> withdrawn_;
  std::unordered_map<std::uint32_t, std::uint32_t> positions_;
  std::map<Bytes, std::shared_ptr<const NumberedTopology>, std::less<>> kinds_;
  std::map<Bytes, std::shared_ptr<const Devices>, std::less<>> kinds_of_devices_;
  // These are kept by count().
  std::set<std::uint32_t> positions_with_room_;
  std::int64_t free_slots_ = 0;
  std::int64_t busy_slots_ = 0;
  std::int64_t counted_by_cores_ = 0;
  std::int64_t lacking_cores_ = 0;
  std::int64_t lacking_topology_ = 0;
  std::int64_t lacking_devices_ = 0;
};

}  // namespace muster::placement
