// The rmaps framework: where a program's ranks go. Chosen per job.
//
// A component only seats ranks on hosts and objects. Muster checks the limits, numbers the ranks and binds them.
//
// The contract suite enforces the rules below. It offers three hosts of four cores, with 2, 4 and 2 slots.
// - It takes the policy of its own name, or one of Muster's.
// - It declines a policy that it does not know, with a reason.
// - Where they fit, it gives as many seats as -n says, or at least one without -n, and needs no qualifier.
// - If it sets pus, each seat has one or more of its host's hardware threads.
// - Each seat is on a host and an object of the request.
// - No host gets more seats than its limit.
// - A qualifier's name has only lower-case letters, digits, '_' and '-'.
// - It gives the same mapping for the same request.
// - Where the ranks do not fit, it gives fewer seats or throws a usage error.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <muster/component.hpp>
#include <muster/id_set.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace muster {

/// The kinds of object in a host.
enum class Level : std::uint8_t { hwthread, core, l1cache, l2cache, l3cache, numa, package, host };

/// The part of a host that a job may use. An object is the set of its logical hardware threads.
struct Topology {
  /// By level, the objects in logical order. Only a level of caches can have no objects.
  std::vector<std::vector<IdSet>> levels;

  const std::vector<IdSet>& at(Level level) const { return levels[static_cast<std::size_t>(level)]; }
};

/// What --map-by said.
struct MapPolicy {
  /// "slot", "node", "object", "ppr", "seq", "rankfile", or the name of a component.
  std::string by = "slot";
  /// The objects that ranks are seated on.
  Level level = Level::host;
  /// The N of ppr:N:OBJECT.
  std::uint32_t per_object = 0;
  /// Whether ranks go round the objects of all hosts, instead of filling one host before the next.
  bool span = false;
  /// Whether a CPU is a hardware thread rather than a core.
  bool hwthread_cpus = false;
  /// Whether ppr repeats its pattern until there are as many ranks as -n says.
  bool wraps = false;
};

/// A host, as it is offered to one program.
struct MapHost {
  static constexpr std::uint32_t unlimited = std::numeric_limits<std::uint32_t>::max();

  std::string_view name;
  /// `slots` is how many ranks fill the host. `limit` is the most that it may be given once all hosts are full.
  std::uint32_t slots = 0;
  std::uint32_t limit = 0;
  /// Ranks beyond the hosts' slots are shared evenly among the hosts that are below their limit. The few that are left
  /// over are then dealt out host by host, and this host takes up to so many of them in its turn.
  std::uint32_t remainder = 1;
  /// How many ranks the job's earlier programs have on this host.
  std::uint32_t placed = 0;
  /// For each object of the policy's level, how many ranks that object has CPUs for.
  std::span<const std::uint32_t> room;
  /// Null unless an option names hardware, or a QualifiedRmaps has asked for it.
  const Topology* topology = nullptr;
};

/// One rank's line of a rankfile or sequence.
struct MapLine {
  struct Cpus {
    /// The package within which `numbers` count. Without a package they count through the whole host.
    std::optional<std::uint32_t> package;
    /// Empty for all CPUs.
    IdSet numbers;
  };
  /// A position in the request's hosts.
  std::uint32_t host = 0;
  std::vector<Cpus> cpus;
  /// "FILE:LINE".
  std::string place;
};

/// A request, and all that it points to, is valid until map() returns.
struct MapRequest {
  const MapPolicy& policy;
  /// What -n said, or 0.
  std::uint32_t count = 0;
  /// The usual number of ranks without -n: one for each slot.
  std::uint32_t default_count = 0;
  std::span<const MapHost> hosts;
  /// For seq and rankfile: the lines that earlier programs have not used.
  std::span<const MapLine> lines;

  /// This program's lines: as many as -n asks for, or all without -n. Throws if there are too few.
  std::span<const MapLine> own_lines() const {
    if (count <= lines.size()) return count == 0 ? lines : lines.first(count);
    throw usage_error(
        concat("-n asks for ", count, " ranks, but the ", policy.by, " mapping has lines for ", lines.size()),
        "lower -n, or add a line for each rank")
        .at(lines.empty() ? "" : lines.back().place);
  }
};

/// The most ranks in a job.
inline constexpr std::uint32_t max_ranks = 1U << 24;

struct Seat {
  /// A position in MapRequest::hosts, and one in that host's MapHost::room.
  std::uint32_t host = 0;
  std::uint32_t object = 0;
};

struct Mapping {
  /// One for each rank. If there are too few, Muster tells the user what ran out. Without -n, fewer than
  /// default_count are too few, unless `pus` is set.
  std::vector<Seat> seats;
  /// Each seat's logical hardware threads, if the component chooses them itself. The ranks are bound to them unless the
  /// user gives `--bind-to none`, and the job waits while another job is bound to any of them.
  std::vector<IdSet> pus;
};

class Rmaps : public Component {
 public:
  static constexpr const char* framework = "rmaps";
  static constexpr std::uint32_t framework_version = 1;

  /// The reason for leaving this policy to the next component, or nothing to take it.
  virtual Refusal declines(const MapPolicy& policy) = 0;
  /// May throw a usage error. It can be called several times for one job, since a job that waits for free slots is
  /// mapped again.
  virtual Mapping map(const MapRequest& request) = 0;
};

/// `--map-by NAME:WIDTH=4:TIGHT` gives {"tight", ""} and {"width", "4"}.
using MapQualifiers = std::map<std::string, std::string>;

/// Derive from this extension instead of Rmaps to have qualifiers of your own, or to ask for the topology.
class QualifiedRmaps : public Rmaps {
 public:
  static constexpr const char* extension_name = "muster.rmaps.qualified.1";

  /// The qualifiers that may follow the component's name in --map-by. Each hides a qualifier of Muster's own that has
  /// the same spelling.
  virtual std::vector<std::string> qualifier_names() const { return {}; }
  /// Whether every MapHost must have its topology. Discovering topologies delays a job, so Muster does it only on
  /// request.
  virtual bool needs_topology(const MapPolicy& /*policy*/, const MapQualifiers& /*given*/) const { return false; }
  /// Implement this instead of map(). Throw a usage error for a bad value.
  virtual Mapping map_qualified(const MapRequest& request, const MapQualifiers& given) = 0;

  Mapping map(const MapRequest& request) final { return map_qualified(request, {}); }
  void* find_extension(std::string_view name) override { return name == extension_name ? this : nullptr; }
};

}  // namespace muster
