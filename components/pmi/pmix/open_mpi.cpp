#include "open_mpi.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

#include "layout.hpp"

namespace muster::pmix {
namespace {

/// Longer variables are left out: they only fill MPI_INFO_ENV, and must not keep a long command from starting.
constexpr std::size_t longest_fact = 4096;

/// PSM2 keeps jobs apart by a key of 128 bits. A job shares its key with those that it spawns.
std::string fabric_key(const Job& job) {
  const std::string first = job_name(job.name(), details_of(job).first_job());
  const std::hash<std::string> hash;
  return fmt::format("{:016x}-{:016x}", hash(first), hash(first + '+'));
}

}  // namespace

OpenMpiVariables::OpenMpiVariables(const Job& job, const ExtendedPmiServices& services)
    : job_(job), services_(services), shared_memory_(services.shared_memory_directory()) {
  // Without these, Open MPI 4 runs each rank as a world of its own, and works out a binding that it does not use.
  defaults_.set("OMPI_MCA_schizo", "ompi");
  defaults_.set("OMPI_MCA_orte_bound_at_launch", "1");
  defaults_.set("OMPI_MCA_orte_precondition_transports", fabric_key(job));
  if (services.oversubscribed()) defaults_.set("OMPI_MCA_mpi_oversubscribe", "1");
  if (services.is_fault_tolerant()) defaults_.set("OMPI_MCA_mpi_ft_enable", "1");
}

Environment OpenMpiVariables::facts_of(std::uint32_t program) const {
  std::vector<std::string> sizes;
  std::vector<std::string> first_ranks;
  for (std::uint32_t index = 0; index < std::min<std::size_t>(job_.program_count(), longest_fact); ++index) {
    const IdSet ranks = job_.ranks_of_program(index);
    sizes.push_back(concat(ranks.size()));
    first_ranks.push_back(concat(ranks[0]));
  }
  utsname system{};
  ::uname(&system);
  const auto own = services_.program(program);
  const std::string& path = own.arguments.front();

  Environment facts{
      {concat("OMPI_COMMAND=", path.substr(path.rfind('/') + 1)),
       concat("OMPI_ARGV=", join(std::vector(own.arguments.begin() + 1, own.arguments.end()), " ")),
       concat("OMPI_UNIVERSE_SIZE=", job_.universe_size()), concat("OMPI_NUM_APP_CTX=", job_.program_count()),
       concat("OMPI_APP_CTX_NUM_PROCS=", join(sizes, " ")), concat("OMPI_FIRST_RANKS=", join(first_ranks, " ")),
       concat("OMPI_MCA_initial_wdir=", own.directory), concat("OMPI_MCA_orte_ess_num_procs=", job_.size()),
       concat("OMPI_MCA_orte_cpu_type=", system.machine)}};
  std::erase_if(facts.entries, [](const std::string& entry) { return entry.size() > longest_fact; });
  return facts;
}

void OpenMpiVariables::add_to(Environment& environment, Rank rank) {
  for (const std::string& entry : defaults_.entries)
    environment.set_default(Environment::name_of(entry), entry.substr(entry.find('=') + 1));
  // Segments in the job's own folder are removed with the job, even if it is killed. A spawned job inherits its
  // parent's folder in these variables, which must be replaced: it is another job's, and may be on another host.
  for (const char* name : {"OMPI_MCA_btl_vader_backing_directory", "OMPI_MCA_btl_sm_backing_directory"}) {
    const auto given = environment.get(name);
    if (!given || (job_.parent() && given->find("/muster-") != std::string::npos))
      environment.set(name, shared_memory_);
  }
  if (const auto program = job_.program_of(rank); std::exchange(program_, program) != program)
    facts_ = facts_of(program);
  environment.overlay(facts_);
}

}  // namespace muster::pmix
