// What the user asked of a job's placement, with all files read and all words checked.
#pragma once

#include <cstdint>
#include <muster/environment.hpp>
#include <muster/ras.hpp>
#include <muster/rmaps.hpp>
#include <string>
#include <vector>

#include "framework/hosts/rankfile.hpp"
#include "runtime/parameters/dialect.hpp"

namespace muster::protocol {

enum class RankBy : std::uint8_t { mapping, slot, node, fill, span };

/// Hydra's kind of binding: a host's ranks go round a list of CPU sets, and may share them.
struct BindingCycle {
  struct Objects {
    Level level = Level::core;
    std::uint32_t count = 1;
  };
  /// A rank is bound to `each` objects in a row, and starts `step` objects after the rank before it.
  Objects each;
  Objects step;
  /// Or else the first ranks get one of these sets each, in the operating system's numbers.
  std::vector<IdSet> cpus;
  /// Or else each rank gets one CPU, in the order of the operating system's numbers.
  bool by_cpu_number = false;
};

struct BindPolicy {
  enum class Kind : std::uint8_t {
    by_default,
    none,
    /// It follows from --map-by, and is dropped on a host that may have, and has, more ranks than CPUs.
    implied,
    /// A dialect's default. It never limits or moves ranks, and is dropped wherever they do not fit.
    preferred,
    asked,
  };
  Kind kind = Kind::by_default;
  Level level = Level::core;
  bool overload_allowed = false;
  bool if_supported = false;
  CpuOrder order = CpuOrder::unsplit;
  std::optional<BindingCycle> cycle;
  /// Some hosts of the program's choice have cycles of their own.
  bool by_host = false;

  bool binds() const { return kind >= Kind::implied; }
};

struct DeviceRequest {
  enum class Kind : std::uint8_t { none, gpu, nic, named };
  static constexpr std::uint32_t most_per_rank = 1024;
  static constexpr std::uint32_t any_number = std::numeric_limits<std::uint32_t>::max();

  Kind kind = Kind::none;
  std::string name;
  std::uint32_t per_rank = 1;
  /// The most ranks on one device, those of other jobs included.
  std::uint32_t ranks_each = 1;
  /// The job's ranks share a device with each other, but not with other jobs.
  bool is_the_jobs_alone = false;
  /// Neighbouring ranks get devices beside different objects of this level.
  Level interleave = Level::host;
  /// What a rank is bound to if no option says: its devices' share of the cores, or as in PRRTE one of those.
  bool binds_to_share = true;
  /// The lists of GPUs that -x gives the program.
  Environment lists;

  bool is_wanted() const { return kind != Kind::none; }
  bool is_shared_by_any() const { return ranks_each == any_number; }
};

/// What the parser has concluded about a program's mapping, so that the head need not know the words of --map-by.
struct MapTraits {
  /// Whether the mapper is given a line for each rank, and what the lines say.
  enum class Lines : std::uint8_t {
    none,
    /// The lines are in HostChoice::ranks.
    hosts,
    hosts_and_cpus,
    /// The head makes the lines: see Dialect::takes_turns. A turn has `per_host` ranks, or else the host's count.
    turns,
  };
  Lines lines = Lines::none;
  /// No option chose the mapping.
  bool is_default = false;
  /// See Dialect::overfills_evenly.
  bool overfills_evenly = false;
};

struct ProgramRequest {
  /// 0 where -n was not given.
  std::uint32_t count = 0;
  /// Which of the request's choices of hosts it has.
  std::uint32_t choice = 0;
  /// -N beside a mapping by object, or 0.
  std::uint32_t per_host = 0;
  /// PE=N, or 0.
  std::uint32_t cpus_per_rank = 0;
  MapPolicy map;
  MapTraits traits;
  BindPolicy bind;
  RankBy rank_by = RankBy::mapping;
  bool oversubscribe = false;
  bool no_local = false;
  std::vector<std::uint32_t> cpu_list;
  /// Those of --map-by that are the mapper's own.
  MapQualifiers qualifiers;
  DeviceRequest devices;

  /// Whether each object gets the same number of ranks.
  bool is_pattern() const { return map.per_object > 0; }
  /// Whether lines give each rank its host.
  bool has_lines() const { return traits.lines != MapTraits::Lines::none; }
  bool lines_give_cpus() const { return traits.lines == MapTraits::Lines::hosts_and_cpus; }
  bool takes_turns() const { return traits.lines == MapTraits::Lines::turns; }
  bool names_hardware() const {
    return bind.binds() || bind.by_host || map.level != Level::host || cpus_per_rank > 0 || devices.is_wanted();
  }
  bool binds_to_share() const {
    return devices.is_wanted() && devices.binds_to_share && bind.kind == BindPolicy::Kind::implied &&
           map.level == Level::host;
  }
};

/// The hosts that one program or several may use.
struct HostChoice {
  /// Each host once. Empty for all the hosts that there are.
  std::vector<Host> hosts;
  std::vector<std::string> excluded;
  /// The user's rankfile or sequence, if the mapping has one.
  RankLines ranks;
  /// For programs that take turns: the list as it was written, with neighbouring entries for one host merged.
  std::vector<Host> turns;
  std::vector<std::pair<Host, BindingCycle>> bindings;
};

struct PlacementRequest {
  std::vector<ProgramRequest> programs;
  /// None where no program names a host.
  std::vector<HostChoice> choices;
  /// What takes the place of `programs` if those come to one or two ranks. Empty if that makes no difference.
  std::vector<ProgramRequest> programs_of_pair;
  bool own_host_first = false;
  /// See Services::host_aliases.
  std::vector<std::string> host_aliases;
  /// The lists of GPUs in the submitter's environment.
  Environment submitters_gpu_lists;
  /// What each rank holds of its host's memory in a queue; 0 for none.
  std::uint64_t memory_per_rank = 0;

  bool wants_devices() const {
    return std::ranges::any_of(programs, [](const ProgramRequest& program) { return program.devices.is_wanted(); });
  }
};

}  // namespace muster::protocol
