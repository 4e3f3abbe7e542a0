#include "framework/mca/open_mpi.hpp"

#include <algorithm>
#include <array>

#include "framework/mca/foreign.hpp"
#include "framework/mca/frameworks.hpp"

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
    {"plm_", "ras_", "rmaps_", "orte_", "prte_", "routed_", "oob_", "hwloc_", "mca_base_env_list", "odls_base_", "iof_",
     "state_base_", "ess_base_forward", "rml_base_radix"});

bool is_policy(std::string_view name) {
  return std::ranges::count(
             std::to_array<std::string_view>({"mapby", "map_by", "rankby", "rank_by", "bindto", "bind_to"}), name) > 0;
}

}  // namespace

bool has_open_mpi_prefix(std::string_view name) { return std::ranges::count(open_mpi_prefixes, prefix_of(name)) > 0; }

bool is_for_open_mpi_launcher(std::string_view name) {
  return is_policy(name) || name == "display" || name == "rtos" || name == "runtime_options" ||
         std::ranges::any_of(launcher_prefixes, [name](auto prefix) { return name.starts_with(prefix); });
}

std::string_view launcher_parameter_in(std::string_view variable, const Environment& environment) {
  if (!variable.starts_with("OMPI_MCA_") && !variable.starts_with("PRTE_MCA_")) return {};
  const std::string_view name = variable.substr(std::string_view("OMPI_MCA_").size());
  // These variables may be no user's: an outer mpirun passes its own options to its ranks in this form, and an outer
  // Muster leaves the parameters that it has followed.
  const bool is_placement = (name.starts_with("rmaps_") || name.starts_with("hwloc_") || is_policy(name)) &&
                            name != "rmaps_base_oversubscribe";
  const bool is_in_mpirun = environment.get("OMPI_MCA_orte_launch") || environment.get("PRTE_LAUNCHED");
  const bool is_outer = (is_placement && is_in_mpirun) ||
                        (find_foreign(name) != nullptr && (is_in_mpirun || environment.get("MUSTER_RANK")));
  return is_for_open_mpi_launcher(name) && !is_outer ? name : std::string_view();
}

}  // namespace muster::mca
