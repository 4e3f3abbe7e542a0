#include "registration.hpp"

#include <hwloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include "framework/toolbox/system_files.hpp"
#include "info.hpp"

namespace muster::pmix {
namespace {

using Host = JobLayout::Host;
/// Adds what is known only of the job that is served here, or of its local ranks.
using More = std::function<void(InfoArray& facts, std::uint32_t index)>;

std::string listed(const IdSet& ranks) {
  std::string text;
  for (const Rank rank : ranks) text += concat(text.empty() ? "" : ",", rank);
  return text;
}

// ---- Any job

void add_sizes(InfoArray& info, const JobLayout& job, const More& more_of_program) {
  info.number(PMIX_SESSION_ID, job.first_job)
      .text(PMIX_JOBID, job.name)
      .number(PMIX_JOB_SIZE, job.size)
      .number(PMIX_MAX_PROCS, job.size)
      .number(PMIX_UNIV_SIZE, job.universe_size)
      .number(PMIX_NUM_NODES, job.host_count)
      .rank(PMIX_NPROC_OFFSET, job.rank_offset)
      .number(PMIX_JOB_NUM_APPS, static_cast<std::uint32_t>(job.programs.size()));
  for (std::uint32_t program = 0; program < job.programs.size(); ++program) {
    const IdSet& ranks = job.programs[program];
    InfoArray facts;
    facts.number(PMIX_APPNUM, program).number(PMIX_APP_SIZE, ranks.size()).rank(PMIX_APPLDR, ranks[0]);
    if (more_of_program) more_of_program(facts, program);
    info.array(PMIX_APP_INFO_ARRAY, facts);
  }
}

void add_hosts(InfoArray& info, const JobLayout& job, const More& more_of_local_host) {
  std::vector<std::string> names;
  std::vector<std::string> peers;
  for (const Host& host : job.hosts) {
    InfoArray facts;
    facts.text(PMIX_HOSTNAME, names.emplace_back(host.name))
        .number(PMIX_NODEID, host.node_id)
        .text(PMIX_LOCAL_PEERS, peers.emplace_back(listed(host.ranks)))
        .number(PMIX_LOCAL_SIZE, host.ranks.size())
        .rank(PMIX_LOCALLDR, host.ranks[0])
        .number(PMIX_NODE_SIZE, host.first_node_rank + host.ranks.size());
    if (host.is_local && more_of_local_host) more_of_local_host(facts, 0);
    info.array(PMIX_NODE_INFO_ARRAY, facts);
  }
  if (job.tables != Tables::none) {
    // From these libpmix derives each rank's host. "raw:" marks a plain list.
    info.text(PMIX_NODE_MAP, "raw:" + join(names, ",")).text(PMIX_PROC_MAP, "raw:" + join(peers, ";"));
  } else if (job.hosts.size() == job.host_count) {
    info.text(PMIX_NODE_LIST, join(names, ","));
  }
}

void add_ranks(InfoArray& info, const JobLayout& job, const Host& host, const More& more_of_rank) {
  std::uint16_t local_rank = 0;
  for (const Rank rank : host.ranks) {
    const auto program =
        std::ranges::partition_point(job.programs, [rank](const IdSet& ranks) { return ranks[0] <= rank; }) - 1;
    InfoArray facts;
    facts.rank(PMIX_RANK, rank)
        .text(PMIX_HOSTNAME, host.name)
        .number(PMIX_NODEID, host.node_id)
        .small_number(PMIX_LOCAL_RANK, local_rank)
        .small_number(PMIX_NODE_RANK, static_cast<std::uint16_t>(host.first_node_rank + local_rank))
        .number(PMIX_APPNUM, static_cast<std::uint32_t>(program - job.programs.begin()))
        .rank(PMIX_APP_RANK, program->count_below(rank))
        .rank(PMIX_GLOBAL_RANK, job.rank_offset + rank);
    if (more_of_rank) more_of_rank(facts, local_rank);
    info.array(PMIX_PROC_DATA, facts);
    ++local_rank;
  }
}

void register_job(const JobLayout& job, std::uint32_t local_ranks, InfoArray& info) {
  require(PMIx_server_register_nspace(proc_named(job.name, 0).nspace, static_cast<int>(local_ranks), info.data(),
                                      info.size(), nullptr, nullptr),
          "PMIx_server_register_nspace");
}

// ---- The job that is served here

class OwnJob {
 public:
  OwnJob(const to_server::Serve& order, pmix_topology_t& topology)
      : order_(order),
        job_(order.job),
        host_(*std::ranges::find(job_.hosts, true, &Host::is_local)),
        topology_(topology) {}

  void enrol() const {
    InfoArray info;
    add_sizes(info, job_, std::bind_front(&OwnJob::add_program, this));
    add_hosts(info, job_, [this](InfoArray& facts, std::uint32_t /*index*/) { add_host(facts); });
    add_job(info);
    add_ranks(info, job_, host_, std::bind_front(&OwnJob::add_rank, this));
    for (const Host& host : job_.hosts) {
      if (!host.is_local && job_.tables == Tables::full) add_ranks(info, job_, host, {});
    }
    // These do not wait: the library's thread takes them before the registration of the job, which does.
    auto ignore = [](pmix_status_t /*status*/, void* /*context*/) {};
    for (const Rank rank : host_.ranks) {
      const pmix_proc_t client = proc_named(job_.name, rank);
      require(PMIx_server_register_client(&client, ::geteuid(), ::getegid(), nullptr, ignore, nullptr),
              "PMIx_server_register_client");
    }
    register_job(job_, host_.ranks.size(), info);
  }

 private:
  void add_job(InfoArray& info) const {
    const auto& first = order_.programs.front();
    info.text(PMIX_TMPDIR, order_.directory).text(PMIX_NSDIR, order_.directory).flag(PMIX_TDIR_RMCLEAN);
    info.text(PMIX_MAPBY, first.map_by).text(PMIX_RANKBY, first.rank_by).text(PMIX_BINDTO, first.bind_to);
    if (order_.oversubscribed) info.flag(PMIX_NODE_OVERSUBSCRIBED);  // Open MPI 5 takes even "false" for a yes.
    if (const auto xml = contents_of(order_.topology_file)) info.text(PMIX_HWLOC_XML_V2, *xml);

    std::vector<std::string> sizes;
    std::vector<std::string> first_ranks;
    for (const IdSet& ranks : job_.programs) {
      sizes.push_back(concat(ranks.size()));
      first_ranks.push_back(concat(ranks[0]));
    }
    info.text("OMPI_APP_SIZES", join(sizes, " ")).text("OMPI_FIRST_RANKS", join(first_ranks, " "));
  }

  void add_program(InfoArray& facts, std::uint32_t index) const {
    const auto& program = order_.programs.at(index);
    facts.text(PMIX_APP_ARGV, join(program.arguments, " ")).text(PMIX_WDIR, program.directory);
    // Open MPI cannot list a set if any rank lacks this key.
    if (std::ranges::any_of(order_.programs, [](const auto& any) { return !any.process_set.empty(); }))
      facts.text(PMIX_PSET_NAME, program.process_set);
  }

  void add_host(InfoArray& facts) const {
    std::vector<pmix_proc_t> procs;
    for (const Rank rank : host_.ranks) procs.push_back(proc_named(job_.name, rank));
    const auto memory = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
    facts.procs(PMIX_LOCAL_PROCS, procs).add(PMIX_AVAIL_PHYS_MEMORY, &memory, PMIX_UINT64);

    std::array<char, HOST_NAME_MAX + 1> name{};
    ::gethostname(name.data(), name.size() - 1);
    const bool is_new = std::ranges::count(job_.hosts, std::string(name.data()), &Host::name) == 0;
    facts.text(PMIX_HOSTNAME_ALIASES, is_new ? concat(host_.name, ',', name.data()) : host_.name);
  }

  void add_rank(InfoArray& facts, std::uint32_t local_rank) const {
    const std::string directory = concat(order_.directory, '/', host_.ranks[local_rank]);
    ::mkdir(directory.c_str(), S_IRWXU);
    facts.text(PMIX_PROCDIR, directory).number(PMIX_REINCARNATION, 0);
    if (!order_.cpus[local_rank].empty()) add_locality(facts, order_.cpus[local_rank]);
    if (!job_.parent) return;
    const pmix_proc_t parent = proc_named(job_.parent->job, job_.parent->rank);
    facts.add(PMIX_PARENT_ID, &parent, PMIX_PROC).flag(PMIX_SPAWNED);
  }

  void add_locality(InfoArray& facts, const IdSet& cpus) const {
    const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> bitmap(hwloc_bitmap_alloc(), hwloc_bitmap_free);
    for (const auto cpu : cpus) hwloc_bitmap_set(bitmap.get(), cpu);
    std::string source = "hwloc";
    pmix_cpuset_t cpuset{source.data(), bitmap.get()};
    auto add = [&](const char* key, auto generate) {
      char* text = nullptr;
      if (generate(&cpuset, &text) == PMIX_SUCCESS && text != nullptr) facts.text(key, CString(text).get());
    };
    add(PMIX_LOCALITY_STRING, PMIx_server_generate_locality_string);
    add(PMIX_CPUSET, PMIx_server_generate_cpuset_string);
    if (!order_.topology_file.empty()) add_distances(facts, cpuset);
  }

  void add_distances(InfoArray& facts, pmix_cpuset_t& cpuset) const {
    pmix_device_distance_t* distances = nullptr;
    std::size_t count = 0;
    if (PMIx_Compute_distances(&topology_, &cpuset, nullptr, 0, &distances, &count) != PMIX_SUCCESS || count == 0)
      return;
    const pmix_data_array_t view{PMIX_DEVICE_DIST, count, distances};
    facts.add(PMIX_DEVICE_DISTANCES, &view, PMIX_DATA_ARRAY);
    PMIX_DEVICE_DIST_FREE(distances, count);  // NOLINT(*-no-malloc)
  }

  const to_server::Serve& order_;
  const JobLayout& job_;
  const Host& host_;
  pmix_topology_t& topology_;
};

}  // namespace

void register_own_job(const to_server::Serve& order, pmix_topology_t& topology) { OwnJob(order, topology).enrol(); }

void register_other_job(const JobLayout& job) {
  InfoArray info;
  add_sizes(info, job, {});
  add_hosts(info, job, {});
  for (const Host& host : job.hosts) {
    if (job.tables == Tables::full) add_ranks(info, job, host, {});
  }
  register_job(job, 0, info);
}

}  // namespace muster::pmix
