// The rmaps framework: where a program's ranks go. Chosen per job. Experimental.
//
// A component only seats ranks on hosts and objects. Muster checks the limits, numbers the ranks and binds them.
#pragma once

#include <cstdint>
#include <limits>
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
  /// By level, the objects in logical order. Only the levels of caches can be empty.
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
  /// Whether the objects of all hosts take turns, and not only those of one.
  bool span = false;
  /// Whether a CPU is a hardware thread rather than a core.
  bool hwthread_cpus = false;
  /// Whether ppr goes round again until there are as many ranks as -n says.
  bool wraps = false;
};

/// A host, as it is offered to one program.
struct MapHost {
  static constexpr std::uint32_t unlimited = std::numeric_limits<std::uint32_t>::max();

  std::string_view name;
  /// The ranks that fill it, and the most that it may be given once all hosts are full.
  std::uint32_t slots = 0;
  std::uint32_t limit = 0;
  /// How many it takes at a time of the ranks that are left when the surplus does not divide evenly.
  std::uint32_t remainder = 1;
  /// The ranks that the job's earlier programs have here.
  std::uint32_t placed = 0;
  /// For each object of the policy's level, the ranks that it has CPUs for.
  std::span<const std::uint32_t> room;
  /// Null where no option names hardware.
  const Topology* topology = nullptr;
};

/// One rank's line of a rankfile or sequence.
struct MapLine {
  struct Cpus {
    /// Without one, the numbers count through the whole host.
    std::optional<std::uint32_t> package;
    /// Empty for all.
    IdSet numbers;
  };
  /// A position in the request's hosts.
  std::uint32_t host = 0;
  std::vector<Cpus> cpus;
  /// "FILE:LINE".
  std::string place;
};

/// It and all that it points to are valid until map() returns.
struct MapRequest {
  const MapPolicy& policy;
  /// What -n said, or 0.
  std::uint32_t count = 0;
  /// One rank a slot: the usual count without -n.
  std::uint32_t default_count = 0;
  std::span<const MapHost> hosts;
  /// Those that earlier programs have not used.
  std::span<const MapLine> lines;

  /// As many as -n asks for, or all. Throws if there are too few.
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
  /// Positions in the request's hosts, and in that host's room.
  std::uint32_t host = 0;
  std::uint32_t object = 0;
};

struct Mapping {
  /// One for each rank. If there are too few, Muster tells the user what ran out.
  std::vector<Seat> seats;
  /// Each seat's hardware threads, if the component chooses them itself.
  std::vector<IdSet> pus;
};

class Rmaps : public Component {
 public:
  static constexpr const char* framework = "rmaps";
  static constexpr std::uint32_t framework_version = 1;

  /// Why the next component should take this policy, if so.
  virtual Refusal declines(const MapPolicy& policy) = 0;
  /// May throw a usage error. It can be called several times for one job, which waits while too little is free.
  virtual Mapping map(const MapRequest& request) = 0;
};

}  // namespace muster
