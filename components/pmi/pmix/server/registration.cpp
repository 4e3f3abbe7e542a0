#include "registration.hpp"

#include <hwloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include <future>

#include "framework/toolbox/system_files.hpp"
#include "upcalls.hpp"

namespace muster::pmix {
namespace {

using Host = NamespaceLayout::Host;
/// Adds what is known only of the job that is served here, for a program or a rank.
using More = std::function<void(InfoArray& facts, std::uint32_t index)>;

std::string listed(const IdSet& ranks) {
  std::string text;
  for (const Rank rank : ranks) text += concat(text.empty() ? "" : ",", rank);
  return text;
}

// ---- Any job

void add_sizes(InfoArray& info, const NamespaceLayout& job, const More& more_of_program) {
  InfoArray session;  // Release 4.2 passes the session id on to its clients only from such an array.
  info.number(PMIX_SESSION_ID, job.first_job)
      .array(PMIX_JOB_INFO_ARRAY, session.number(PMIX_SESSION_ID, job.first_job))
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

void add_hosts(InfoArray& info, const NamespaceLayout& job, const More& more_of_local_host) {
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

std::uint32_t program_of(const NamespaceLayout& job, Rank rank) {
  const auto next = std::ranges::partition_point(job.programs, [rank](const IdSet& ranks) { return ranks[0] <= rank; });
  return static_cast<std::uint32_t>(next - job.programs.begin() - 1);
}

void add_ranks(InfoArray& info, const NamespaceLayout& job, const Host& host, const More& more_of_rank) {
  std::uint16_t local_rank = 0;
  for (const Rank rank : host.ranks) {
    const auto program = program_of(job, rank);
    InfoArray facts;
    facts.rank(PMIX_RANK, rank)
        .text(PMIX_HOSTNAME, host.name)
        .number(PMIX_NODEID, host.node_id)
        .small_number(PMIX_LOCAL_RANK, local_rank)
        .small_number(PMIX_NODE_RANK, static_cast<std::uint16_t>(host.first_node_rank + local_rank))
        .number(PMIX_APPNUM, program)
        .rank(PMIX_APP_RANK, job.programs[program].count_below(rank))
        .rank(PMIX_GLOBAL_RANK, job.rank_offset + rank);
    if (more_of_rank) more_of_rank(facts, rank);
    info.array(PMIX_PROC_DATA, facts);
    ++local_rank;
  }
}

void add_other_job(InfoArray& info, const NamespaceLayout& job) {
  add_sizes(info, job, {});
  add_hosts(info, job, {});
  for (const Host& host : job.hosts) {
    if (job.tables == Tables::full) add_ranks(info, job, host, {});
  }
}

/// Keeps the library's thread busy from a reply until the registration, so that it reads no request in between.
struct LateRegistration {
  /// Release 6.1 puts a spawn's reply into its queue twice before it sends it.
  static constexpr int turns_for_reply = 4;

  const Callback& reply;
  pmix_proc_t name;
  InfoArray name_only;
  InfoArray facts;
  std::promise<pmix_status_t> outcome;
  int turns = 0;

  void queue(InfoArray& info, pmix_op_cbfunc_t then) {
    const auto status = PMIx_server_register_nspace(name.nspace, 0, info.data(), info.size(), then, this);
    if (status != PMIX_SUCCESS) end(status, this);
  }
  static void take_turn(pmix_status_t /*status*/, void* context) {
    auto& self = *static_cast<LateRegistration*>(context);
    if (self.turns++ == 0) self.reply();
    if (self.turns < turns_for_reply) {
      self.queue(self.name_only, take_turn);
    } else {
      self.queue(self.facts, end);
    }
  }
  static void end(pmix_status_t status, void* context) {
    std::promise(std::move(static_cast<LateRegistration*>(context)->outcome)).set_value(status);
  }
};

// ---- The job that is served here

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

Topology load_devices(const to_server::Register& order) {
  hwloc_topology_t made = nullptr;
  if (!order.topology_file.empty() && !std::ranges::all_of(order.cpus, &IdSet::empty)) hwloc_topology_init(&made);
  Topology topology(made, hwloc_topology_destroy);
  if (topology && (hwloc_topology_set_xml(made, order.topology_file.c_str()) != 0 ||
                   hwloc_topology_set_io_types_filter(made, HWLOC_TYPE_FILTER_KEEP_IMPORTANT) != 0 ||
                   hwloc_topology_load(made) != 0))
    topology.reset();
  return topology;
}

class OwnJob {
 public:
  explicit OwnJob(const to_server::Register& order) : order_(order) {}

  void enrol() const {
    InfoArray info;
    add_sizes(info, job_, std::bind_front(&OwnJob::add_program, this));
    add_hosts(info, job_, [this](InfoArray& facts, std::uint32_t /*index*/) { add_host(facts); });
    add_job(info);
    for (const Host& host : job_.hosts) {
      if (host.is_local || job_.tables == Tables::full)
        add_ranks(info, job_, host, std::bind_front(&OwnJob::add_rank, this));
    }
    if (job_.tables == Tables::none && !host_.ranks.contains(job_.size - 1)) {
      InfoArray last;  // Release 4.2 gives its clients no facts at all if it has none of the last rank.
      info.array(PMIX_PROC_DATA,
                 last.rank(PMIX_RANK, job_.size - 1).number(PMIX_APPNUM, program_of(job_, job_.size - 1)));
    }
    // These calls need not wait: libpmix's thread handles them before the job's registration, which is waited for.
    auto ignore = [](pmix_status_t /*status*/, void* /*context*/) {};
    for (const Rank rank : host_.ranks) {
      const pmix_proc_t client = proc_named(job_.name, rank);
      require(PMIx_server_register_client(&client, ::geteuid(), ::getegid(), nullptr, ignore, nullptr),
              "PMIx_server_register_client");
    }
    register_job(job_.name, host_.ranks.size(), info);
  }

 private:
  void add_job(InfoArray& info) const {
    const auto& first = order_.programs.front();
    info.text(PMIX_TMPDIR, directory_).text(PMIX_NSDIR, directory_).flag(PMIX_TDIR_RMCLEAN);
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
    if (has_process_sets_) facts.text(PMIX_PSET_NAME, program.process_set);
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

  void add_rank(InfoArray& facts, Rank rank) const {
    // Open MPI cannot list a set if any rank lacks this key.
    if (has_process_sets_) facts.text(PMIX_PSET_NAME, order_.programs[program_of(job_, rank)].process_set);
    if (!host_.ranks.contains(rank)) return;
    const std::string directory = concat(directory_, '/', rank);
    ::mkdir(directory.c_str(), S_IRWXU);
    facts.text(PMIX_PROCDIR, directory).number(PMIX_REINCARNATION, 0);
    if (const IdSet& cpus = order_.cpus[host_.ranks.count_below(rank)]; !cpus.empty()) add_locality(facts, cpus);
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
    if (devices_) add_distances(facts, cpuset);
  }

  void add_distances(InfoArray& facts, pmix_cpuset_t& cpuset) const {
    pmix_topology_t topology{cpuset.source, devices_.get()};
    pmix_device_distance_t* distances = nullptr;
    std::size_t count = 0;
    if (PMIx_Compute_distances(&topology, &cpuset, nullptr, 0, &distances, &count) != PMIX_SUCCESS || count == 0)
      return;
    const pmix_data_array_t view{PMIX_DEVICE_DIST, count, distances};
    facts.add(PMIX_DEVICE_DISTANCES, &view, PMIX_DATA_ARRAY);
    PMIX_DEVICE_DIST_FREE(distances, count);  // NOLINT(*-no-malloc)
  }

  const to_server::Register& order_;
  const NamespaceLayout& job_ = order_.job;
  const Host& host_ = served_job().host;
  const std::string& directory_ = served_job().directory;
  /// Null unless there are distances to work out.
  Topology devices_ = load_devices(order_);
  bool has_process_sets_ =
      std::ranges::any_of(order_.programs, [](const auto& one) { return !one.process_set.empty(); });
};

}  // namespace

void register_job(const std::string& name, std::size_t local_ranks, InfoArray& facts) {
  require(PMIx_server_register_nspace(proc_named(name, 0).nspace, static_cast<int>(local_ranks), facts.data(),
                                      facts.size(), nullptr, nullptr),
          "PMIx_server_register_nspace");
}

void register_own_job(const to_server::Register& order) {
  for (std::size_t program = 0; program < order.programs.size(); ++program) {
    if (const std::string& name = order.programs[program].process_set; !name.empty())
      served_job().process_sets[name].insert(order.job.programs[program]);
  }
  OwnJob(order).enrol();
}

void register_other_job(const NamespaceLayout& job) {
  InfoArray info;
  add_other_job(info, job);
  register_job(job.name, 0, info);
}

void register_other_job_after(const Callback& reply, const NamespaceLayout& job) {
  LateRegistration late{reply, proc_named(job.name, 0)};
  late.name_only.flag(PMIX_REGISTER_NODATA);
  add_other_job(late.facts, job);
  auto outcome = late.outcome.get_future();
  late.queue(late.name_only, LateRegistration::take_turn);
  require(outcome.get(), "PMIx_server_register_nspace");
}

void register_ended_job(const std::string& name) {
  InfoArray info;
  register_job(name, 0, info.flag(PMIX_REGISTER_NODATA));
}

}  // namespace muster::pmix
