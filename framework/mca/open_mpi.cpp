#include "framework/mca/open_mpi.hpp"

#include <algorithm>
#include <array>

#include "framework/mca/frameworks.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::mca {

namespace {

constexpr auto open_mpi_prefixes = std::to_array<std::string_view>(
    {"accelerator", "allocator", "atomic", "backtrace", "bml",     "btl",    "coll",   "common",     "compress",
     "crs",         "dl",        "dpm",    "errmgr",    "ess",     "event",  "fbtl",   "fcoll",      "filem",
     "fs",          "gds",       "hook",   "hwloc",     "if",      "io",     "iof",    "memchecker", "memcpy",
     "memheap",     "memory",    "mpi",    "mpool",     "mtl",     "ompi",   "oob",    "op",         "opal",
     "orte",        "osc",       "oshmem", "part",      "patcher", "pmix",   "pml",    "prte",       "psec",
     "pstat",       "ptl",       "rcache", "reachable", "regx",    "rml",    "routed", "rtc",        "schizo",
     "scoll",       "sharedfp",  "shmem",  "smsc",      "spml",    "sshmem", "state",  "threads",    "timer",
     "topo",        "vprotocol"});

/// A bare OMPI_MCA_plm names Open MPI's components, not Muster's, so it is not among these.
constexpr auto launcher_prefixes = std::to_array<std::string_view>(
    {"plm_", "ras_", "rmaps_", "orte_", "prte_", "routed_", "oob_", "hwloc_", "mca_base_env_list"});

struct LackingParameter {
  /// Separated by spaces.
  std::string_view names;
  std::string_view advice;
};

constexpr std::array lacking_parameters{
    LackingParameter{"plm_rsh_force_rsh plm_rsh_disable_qrsh plm_rsh_daemonize_qrsh plm_rsh_disable_llspawn "
                     "plm_rsh_daemonize_llspawn plm_rsh_assume_same_shell plm_rsh_pass_environ_mca_params "
                     "plm_rsh_pass_libpath",
                     ""},
    LackingParameter{"plm_rsh_priority", "use plm_ssh_priority"},
    LackingParameter{"plm_rsh_delay", "use plm_ssh_num_concurrent to spare the ssh servers"},
    LackingParameter{"plm_rsh_chdir", "use --wdir"},
    LackingParameter{"rmaps_base_pernode rmaps_base_n_pernode", "use -N"},
    LackingParameter{"rmaps_base_n_persocket rmaps_base_pattern rmaps_base_schedule_policy rmaps_base_bycore "
                     "rmaps_base_byslot rmaps_base_bynode",
                     "use --map-by or rmaps_base_mapping_policy"},
    LackingParameter{"rmaps_base_cpus_per_proc rmaps_base_cpus_per_rank", "use --cpus-per-rank"},
    LackingParameter{"rmaps_base_no_schedule_local", "use --nolocal"},
    LackingParameter{"rmaps_base_no_oversubscribe", "use rmaps_base_oversubscribe"},
    LackingParameter{"rmaps_base_display_map hwloc_base_report_bindings", "use --display-map"},
    LackingParameter{"rmaps_rank_file_path", "use --rankfile"},
    LackingParameter{"hwloc_base_bind_to_core hwloc_base_bind_to_socket", "use --bind-to or rmaps_base_binding_policy"},
    LackingParameter{"hwloc_base_cpu_list hwloc_base_cpu_set hwloc_base_slot_list", "use --cpu-list"},
    LackingParameter{"hwloc_base_use_hwthreads_as_cpus", "use --use-hwthread-cpus"},
    LackingParameter{"mca_base_env_list", "give -x NAME[=VALUE] for each variable, also in a tune file"},
    LackingParameter{"mca_base_component_show_load_errors mca_base_param_files mca_base_verbose",
                     "for the program's MPI, give it as -x OMPI_MCA_NAME=VALUE"},
};

}  // namespace

bool has_open_mpi_prefix(std::string_view name) { return std::ranges::count(open_mpi_prefixes, prefix_of(name)) > 0; }

bool is_for_open_mpi_launcher(std::string_view name) {
  return std::ranges::any_of(launcher_prefixes, [name](auto prefix) { return name.starts_with(prefix); });
}

std::string_view launcher_parameter_in(std::string_view variable, const Environment& environment) {
  if (!variable.starts_with("OMPI_MCA_") && !variable.starts_with("PRTE_MCA_")) return {};
  const std::string_view name = variable.substr(std::string_view("OMPI_MCA_").size());
  // An outer mpirun hands its own --map-by and --bind-to down in this form.
  const bool is_outer_placement = (name.starts_with("rmaps_") || name.starts_with("hwloc_")) &&
                                  name != "rmaps_base_oversubscribe" &&
                                  (environment.get("OMPI_MCA_orte_launch") || environment.get("PRTE_LAUNCHED"));
  return is_for_open_mpi_launcher(name) && !is_outer_placement ? name : std::string_view();
}

std::optional<std::string_view> advice_for_lacking(std::string_view name) {
  for (const auto& [names, advice] : lacking_parameters) {
    if (std::ranges::count(split(names, ' '), name) > 0) return advice;
  }
  return std::nullopt;
}

}  // namespace muster::mca
