#include "registration.hpp"

#include <hwloc.h>
#include <unistd.h>

#include "info.hpp"
#include "upcalls.hpp"

namespace muster::pmix {
namespace {

using CString = std::unique_ptr<char, decltype([](char* text) { std::free(text); })>;  // NOLINT(*-no-malloc)

/// Without a topology libpmix discovers one, devices and all, which takes ten times as long as the rest of its start.
/// It needs the real one only to say where bound ranks are. It borrows it for good.
hwloc_topology_t load_topology(bool real) {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw os_error("cannot start hwloc");
  // That one visits every CPU, and adds nothing to what Linux says of sharing.
  hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  if (!real) hwloc_topology_set_synthetic(topology, "pu:1");
  if (hwloc_topology_load(topology) != 0) throw os_error("cannot load the hardware topology");
  return topology;
}

void start_library(const to_server::Serve& order) {
  std::string source = "hwloc";
  const pmix_topology_t topology{source.data(), load_topology(!std::ranges::all_of(order.cpus, &IdSet::empty))};
  InfoArray settings;
  settings.text(PMIX_SERVER_NSPACE, server_namespace)
      .rank(PMIX_SERVER_RANK, 0)
      .text(PMIX_HOSTNAME, order.job.hosts.at(order.local_host).name)
      .number(PMIX_NODEID, order.local_host)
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

void add_locality(InfoArray& facts, const IdSet& cpus) {
  const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> bitmap(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  for (const auto cpu : cpus) hwloc_bitmap_set(bitmap.get(), cpu);
  std::string source = "hwloc";
  const pmix_cpuset_t cpuset{source.data(), bitmap.get()};
  auto add = [&](const char* key, auto generate) {
    char* text = nullptr;
    if (generate(&cpuset, &text) == PMIX_SUCCESS && text != nullptr) facts.text(key, CString(text).get());
  };
  add(PMIX_LOCALITY_STRING, PMIx_server_generate_locality_string);
  add(PMIX_CPUSET, PMIx_server_generate_cpuset_string);
}

/// `cpus` is empty for another host.
void add_ranks(InfoArray& info, const JobLayout& job, std::uint32_t host, std::span<const IdSet> cpus) {
  std::uint16_t local_rank = 0;
  for (const Rank rank : job.hosts[host].ranks) {
    const auto program =
        std::ranges::find_if(job.programs, [rank](const IdSet& ranks) { return ranks.contains(rank); });
    InfoArray facts;
    facts.rank(PMIX_RANK, rank)
        .number(PMIX_NODEID, host)
        .small_number(PMIX_LOCAL_RANK, local_rank)
        .small_number(PMIX_NODE_RANK, local_rank)
        .number(PMIX_APPNUM, static_cast<std::uint32_t>(program - job.programs.begin()));
    if (!cpus.empty()) {
      facts.rank(PMIX_APP_RANK, program->count_below(rank));
      if (!cpus[local_rank].empty()) add_locality(facts, cpus[local_rank]);
      if (job.parent) {
        const pmix_proc_t parent = proc_named(job.parent->job, job.parent->rank);
        facts.add(PMIX_PARENT_ID, &parent, PMIX_PROC).flag(PMIX_SPAWNED);
      }
    }
    info.array(PMIX_PROC_DATA, facts);
    ++local_rank;
  }
}

/// From these libpmix derives each host's list of ranks, and each rank's host.
void add_maps(InfoArray& info, const JobLayout& job) {
  // "raw:" marks a plain list. The library's own compression is for the wire, which these never cross.
  std::string names = "raw";
  std::string ranks = "raw";
  for (const JobLayout::Host& host : job.hosts) {
    const bool is_first = &host == job.hosts.data();
    names += concat(is_first ? ':' : ',', host.name);
    char separator = is_first ? ':' : ';';
    for (const Rank rank : host.ranks) ranks += concat(std::exchange(separator, ','), rank);
  }
  info.text(PMIX_NODE_MAP, names).text(PMIX_PROC_MAP, ranks);
}

void add_job(InfoArray& info, const JobLayout& job) {
  info.text(PMIX_JOBID, job.name)
      .number(PMIX_JOB_SIZE, job.size)
      .number(PMIX_UNIV_SIZE, job.universe_size)
      .number(PMIX_JOB_NUM_APPS, static_cast<std::uint32_t>(job.programs.size()));
  add_maps(info, job);
  for (std::uint32_t program = 0; program < job.programs.size(); ++program) {
    const IdSet& ranks = job.programs[program];
    InfoArray facts;
    facts.number(PMIX_APPNUM, program).number(PMIX_APP_SIZE, ranks.size()).rank(PMIX_APPLDR, ranks[0]);
    info.array(PMIX_APP_INFO_ARRAY, facts);
  }
}

void register_job(const JobLayout& job, std::uint32_t local_ranks, InfoArray& info) {
  require(PMIx_server_register_nspace(proc_named(job.name, 0).nspace, static_cast<int>(local_ranks), info.data(),
                                      info.size(), nullptr, nullptr),
          "PMIx_server_register_nspace");
}

/// Does not wait: the library's thread takes these before the registration of the job, which does.
void register_rank(const pmix_proc_t& rank) {
  auto ignore = [](pmix_status_t /*status*/, void* /*context*/) {};
  require(PMIx_server_register_client(&rank, ::geteuid(), ::getegid(), nullptr, ignore, nullptr),
          "PMIx_server_register_client");
}

}  // namespace

void start_serving(const to_server::Serve& order) {
  start_library(order);
  const JobLayout& job = order.job;
  InfoArray info;
  add_job(info, job);
  info.text(PMIX_TMPDIR, order.directory).text(PMIX_NSDIR, order.directory).flag(PMIX_TDIR_RMCLEAN);
  if (order.oversubscribed) info.flag(PMIX_NODE_OVERSUBSCRIBED);  // Open MPI 5 takes even "false" for a yes.
  for (std::uint32_t host = 0; host < job.hosts.size(); ++host)
    add_ranks(info, job, host, host == order.local_host ? std::span(order.cpus) : std::span<const IdSet>());

  const IdSet& local_ranks = job.hosts[order.local_host].ranks;
  for (const Rank rank : local_ranks) register_rank(proc_named(job.name, rank));
  register_job(job, local_ranks.size(), info);
}

void register_other_job(const JobLayout& job) {
  InfoArray info;
  add_job(info, job);
  register_job(job, 0, info);
}

}  // namespace muster::pmix
