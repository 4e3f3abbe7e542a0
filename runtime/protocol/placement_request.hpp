// What the user asked of a job's placement, with all files read and all words checked.
#pragma once

#include <cstdint>
#include <muster/ras.hpp>
#include <muster/rmaps.hpp>
#include <string>
#include <vector>

#include "framework/hosts/rankfile.hpp"

namespace muster::protocol {

enum class RankBy : std::uint8_t { mapping, slot, node, fill, span };

struct BindPolicy {
  enum class Kind : std::uint8_t {
    by_default,
    none,
    /// It follows from --map-by, and is dropped on a host that is rightly overfull.
    implied,
    asked,
  };
  Kind kind = Kind::by_default;
  Level level = Level::core;
  bool overload_allowed = false;
  bool if_supported = false;

  bool binds() const { return kind >= Kind::implied; }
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
  BindPolicy bind;
  RankBy rank_by = RankBy::mapping;
  /// No option chose the mapping.
  bool mapping_by_default = false;
  bool oversubscribe = false;
  bool no_local = false;
  std::vector<std::uint32_t> cpu_list;
  /// Those of --map-by that are the mapper's own.
  MapQualifiers qualifiers;

  bool names_hardware() const { return bind.binds() || map.level != Level::host || cpus_per_rank > 0; }
};

/// The hosts that one program or several may use.
struct HostChoice {
  /// Each once. Empty for all that there are.
  std::vector<Host> hosts;
  std::vector<std::string> excluded;
  /// For seq and rankfile.
  RankLines ranks;
};

struct PlacementRequest {
  std::vector<ProgramRequest> programs;
  /// None where no program names a host.
  std::vector<HostChoice> choices;
};

}  // namespace muster::protocol
