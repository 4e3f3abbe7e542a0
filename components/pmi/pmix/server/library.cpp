#include "library.hpp"

#include <hwloc.h>

#include "clients.hpp"
#include "framework/toolbox/numbers.hpp"
#include "handover.hpp"
#include "upcalls.hpp"

namespace muster::pmix {
namespace {

using to_server::Access;
using to_server::LibraryOptions;

/// Without a topology libpmix discovers one, devices and all, which takes ten times as long as the rest of its start.
/// It needs the real topology only to say where bound ranks are. The result is never freed, since libpmix goes on using
/// it.
hwloc_topology_t load_topology(const LibraryOptions& options) {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw os_error("cannot start hwloc");
  // The x86 component visits every CPU, and adds nothing to what Linux says of which CPUs share what.
  hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  if (!options.has_bound_ranks) hwloc_topology_set_synthetic(topology, "pu:1");
  if (hwloc_topology_load(topology) != 0) throw os_error("cannot load the hardware topology");
  return topology;
}

// NOLINTBEGIN(concurrency-mt-unsafe): there are no other threads yet.
void set_parameters(const LibraryOptions& options) {
  // All releases have the hash store, and it is much the quickest to set up.
  ::setenv("PMIX_MCA_gds", options.offers_shared_store ? "^ds12" : "hash", 1);
  if (options.access != Access::own_port) ::setenv("PMIX_MCA_psec", "native", 1);
  ::setenv("PMIX_MCA_pmix_server_fence_localonly_opt", "0", 1);
  ::setenv("PMIX_MCA_pmix_event_caching_window", "0", 1);
}
// NOLINTEND(concurrency-mt-unsafe)

void initialize(const LibraryOptions& options) {
  std::string source = "hwloc";
  const pmix_topology_t topology{source.data(), load_topology(options)};
  InfoArray settings;
  settings.text(PMIX_SERVER_NSPACE, server_namespace)
      .rank(PMIX_SERVER_RANK, 0)
      .text(PMIX_HOSTNAME, options.host_name)
      .number(PMIX_NODEID, options.node_id)
      .text(PMIX_SERVER_TMPDIR, options.directory)
      .text(PMIX_SYSTEM_TMPDIR, options.directory);
  // The topology is added by hand, since PMIx_Info_load would copy it.
  std::vector<pmix_info_t> all(settings.data(), settings.data() + settings.size());
  all.push_back({.key = PMIX_TOPOLOGY2, .value = {.type = PMIX_TOPO}});
  all.back().value.data.topo = const_cast<pmix_topology_t*>(&topology);  // NOLINT(*-const-cast)

  // A later release than we were built with reads a longer table.
  struct {
    pmix_server_module_t known;
    std::array<void*, 16> unknown;
  } table{upcalls(), {}};
  require(PMIx_server_init(&table.known, all.data(), all.size()), "PMIx_server_init");
}

std::uint16_t own_port(const to_server::Start& order) {
  for (const std::string& entry : Clients::environment_of(order.host.ranks[0]).entries) {
    if (!entry.starts_with("PMIX_SERVER_URI")) continue;
    if (const auto port = whole_number<std::uint16_t>(entry.substr(entry.rfind(':') + 1))) return *port;
  }
  throw Error("its libpmix names no port; set pmi_pmix_relay to off");
}

LibpmixRelease own_release() { return LibpmixRelease::parse(PMIx_Get_version()); }

bool is_handed_over(Access access) {
  return access == Access::handover || (access == Access::by_release && own_release().suits_relay());
}

}  // namespace

void start_library(const LibraryOptions& options) {
  if (is_handed_over(options.access)) replace_port_by_handover();
  set_parameters(options);
  initialize(options);
  Clients::instance().watch_for_drops();
}

LibpmixRelease take_job(const to_server::Start& order) {
  served_job() = {.name = order.job,
                  .id = job_named(order.job, order.job).value_or(0),
                  .host = order.host,
                  .directory = order.directory};
  const Access access = order.library.access;
  if (!is_handed_over(access) && access != Access::own_port) forward_clients_to(own_port(order));
  return own_release();
}

}  // namespace muster::pmix
