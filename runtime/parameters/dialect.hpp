// Where the launchers disagree about what a command line means: all of it, for each value of runtime_dialect.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <muster/rmaps.hpp>
#include <string_view>

namespace muster {

/// Which free CPUs of its object a rank claims.
enum class CpuOrder : std::uint8_t {
  /// The first that lie in one NUMA node, or else in one package.
  unsplit,
  first,
  /// The first in whichever object of the binding's kind has the fewest ranks.
  spread,
};

struct Dialect {
  /// The objects that ranks are mapped by and bound to where no option decides. Level::host leaves the choice to
  /// Muster.
  struct Defaults {
    Level mapping = Level::host;
    Level binding = Level::host;
  };

  std::string_view name;
  /// A link to the program that has one of these names picks the dialect.
  std::array<std::string_view, 2> links;
  /// For --version. Tools look for a launcher's name there; PSI/J takes "(Open MPI) 5" to mean that output is tagged in
  /// another form.
  std::string_view likeness;
  /// The launcher's parameter files, under the home folder and the strongest first.
  std::array<std::string_view, 2> parameter_files;

  /// Ranks write to a pty, wherever their output goes.
  bool line_buffered = false;
  /// What follows the colon of --tag-output.
  std::string_view tag_gap = " ";
  /// The other ranks run on when a rank exits with a status other than 0.
  bool outlives_statuses = false;

  /// This host comes first, wherever it stands in the list.
  bool own_host_first = false;
  /// In a hostfile that has no counts and repeats a host, every line is one slot.
  bool counts_lines = false;
  /// Ranks go round and round the list of hosts as it is written, and counts are no limits. --map-by and --bind-to only
  /// give a cycle of bindings.
  bool takes_turns = false;
  /// Where the slots do not suffice, --map-by node gives all hosts the same number of ranks, whatever their slots.
  bool overfills_evenly = false;

  /// For a job of one or two ranks, and for a larger one.
  Defaults of_pair;
  Defaults of_many;
  /// --bind-to OBJECT alone maps by that object, and `none` by slot.
  bool binding_chooses_mapping = true;
  /// --map-by ppr:N:OBJECT alone binds to that object.
  bool pattern_chooses_binding = true;
  /// A host's ranks are numbered as they were dealt to its objects, and not object by object.
  bool ranks_in_turn = false;
  /// All ranks share the CPUs of --cpu-list, unless they are to be `ordered`.
  bool shares_cpu_list = false;
  CpuOrder cpu_order = CpuOrder::first;
};

inline constexpr std::array dialects{
    Dialect{.name = "muster",
            .likeness = "the options of Open MPI's mpirun",
            .counts_lines = true,
            .cpu_order = CpuOrder::unsplit},
    Dialect{.name = "ompi4",
            .links = {"orterun", "mpirun.openmpi"},
            .likeness = "the options of Open MPI's mpirun, with the meaning that they have in release 4",
            .parameter_files = {".openmpi/mca-params.conf"},
            .line_buffered = true,
            .tag_gap = "",
            .own_host_first = true,
            .overfills_evenly = true,
            .of_pair = {Level::core, Level::core},
            .of_many = {Level::numa, Level::numa},
            .binding_chooses_mapping = false,
            .pattern_chooses_binding = false,
            .ranks_in_turn = true,
            .shares_cpu_list = true,
            .cpu_order = CpuOrder::spread},
    Dialect{.name = "ompi5",
            .links = {"prterun"},
            .likeness = "the options of Open MPI's mpirun, with the meaning that they have in release 5",
            .parameter_files = {".openmpi/mca-params.conf", ".prte/mca-params.conf"},
            .line_buffered = true,
            .overfills_evenly = true,
            .of_pair = {Level::core, Level::core},
            .of_many = {Level::core, Level::numa},
            .shares_cpu_list = true},
    Dialect{.name = "hydra",
            .links = {"mpiexec.hydra"},
            .likeness = "the options of MPICH's HYDRA, with the meaning that they have there",
            .outlives_statuses = true,
            .takes_turns = true},
};

/// An unknown name gives Muster's own dialect.
inline const Dialect& dialect_named(std::string_view name) {
  const auto* found = std::ranges::find(dialects, name, &Dialect::name);
  return found != dialects.end() ? *found : dialects.front();
}

}  // namespace muster
