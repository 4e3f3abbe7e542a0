#include "library.hpp"

#include <hwloc.h>
#include <unistd.h>

#include "clients.hpp"
#include "door.hpp"
#include "registration.hpp"
#include "upcalls.hpp"

namespace muster::pmix {
namespace {

using to_server::Access;

const JobLayout::Host& local_host(const JobLayout& job) {
  return *std::ranges::find(job.hosts, true, &JobLayout::Host::is_local);
}

/// Without a topology libpmix discovers one, devices and all, which takes ten times as long as the rest of its start.
/// It needs the real one only to say where bound ranks are. It borrows it for good.
hwloc_topology_t load_topology(const to_server::Serve& order) {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw os_error("cannot start hwloc");
  // That one visits every CPU, and adds nothing to what Linux says of sharing.
  hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  if (std::ranges::all_of(order.cpus, &IdSet::empty)) {
    hwloc_topology_set_synthetic(topology, "pu:1");
  } else if (!order.topology_file.empty()) {
    hwloc_topology_set_xml(topology, order.topology_file.c_str());
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  }
  if (hwloc_topology_load(topology) != 0) throw os_error("cannot load the hardware topology");
  return topology;
}

// NOLINTBEGIN(concurrency-mt-unsafe): there are no other threads yet.
void set_parameters(const to_server::Serve& order) {
  // All releases have that store, and it is much the quickest to set up.
  ::setenv("PMIX_MCA_gds", order.job.tables == Tables::shared ? "^ds12" : "hash", 1);
  if (order.access != Access::own_port) ::setenv("PMIX_MCA_psec", "native", 1);
  ::setenv("PMIX_MCA_pmix_server_fence_localonly_opt", "0", 1);
  ::setenv("PMIX_MCA_pmix_event_caching_window", "0", 1);
}
// NOLINTEND(concurrency-mt-unsafe)

void start_library(const to_server::Serve& order, const pmix_topology_t& topology) {
  InfoArray settings;
  settings.text(PMIX_SERVER_NSPACE, server_namespace)
      .rank(PMIX_SERVER_RANK, 0)
      .text(PMIX_HOSTNAME, Served::job().host)
      .number(PMIX_NODEID, Served::job().node_id)
      .text(PMIX_SERVER_TMPDIR, order.directory)
      .text(PMIX_SYSTEM_TMPDIR, order.directory);
  // Loading it as the other settings are would copy it.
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

/// The ranks were given their variables before there was a server. Makes these lead to it.
void make_variables_true(const to_server::Serve& order, bool has_door) {
  if (has_door && order.job.tables != Tables::shared) return;
  const Environment real = Clients::environment_of(local_host(order.job).ranks[0]);
  const auto store = real.get("PMIX_DSTORE_21_BASE_PATH");
  if (store && ::symlink(store->c_str(), (order.directory + shared_store_link).c_str()) != 0)
    throw os_error("cannot link to " + *store);
  if (has_door) return;
  for (const std::string& entry : real.entries) {
    if (entry.starts_with("PMIX_SERVER_URI"))
      return forward_clients_to(static_cast<std::uint16_t>(std::stoul(entry.substr(entry.rfind(':') + 1))));
  }
  throw Error("its libpmix names no port; set pmi_pmix_relay to off");
}

}  // namespace

to_server::Serving start_serving(const to_server::Serve& order) {
  const JobLayout& job = order.job;
  const JobLayout::Host& host = local_host(job);
  to_server::Serving answer{Release::parse(PMIx_Get_version())};
  const bool has_door =
      order.access == Access::door || (order.access == Access::by_release && answer.release.suits_relay());
  Served& served = Served::job() = {.name = job.name,
                                    .id = job_named(job.name, job.name).value_or(0),
                                    .host = host.name,
                                    .node_id = host.node_id,
                                    .is_plain = !has_door};
  for (std::size_t program = 0; program < order.programs.size(); ++program) {
    if (const std::string& name = order.programs[program].process_set; !name.empty())
      served.process_sets[name].insert(job.programs[program]);
  }

  if (has_door) replace_port_by_door();
  set_parameters(order);
  std::string source = "hwloc";
  pmix_topology_t topology{source.data(), load_topology(order)};
  start_library(order, topology);
  Clients::instance().watch_for_drops();
  register_own_job(order, topology);

  if (order.access == Access::own_port) {
    for (const Rank rank : host.ranks) answer.environments.push_back(Clients::environment_of(rank));
  } else {
    make_variables_true(order, has_door);
  }
  return answer;
}

}  // namespace muster::pmix
