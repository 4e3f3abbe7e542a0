#include "layout.hpp"

namespace muster::pmix {
namespace {
/// A shared store saves the ranks memory, but costs their server 8 MB, and 3 kB for each rank of the job.
constexpr std::uint64_t shared_factor = 4;
/// A list of all hosts with their ranks takes a few bytes a rank.
constexpr std::uint64_t listed_factor = 32;
}  // namespace

NamespaceLayout::Host layout_of_host(const Job& job, std::uint32_t host) {
  const JobDetails& details = details_of(job);
  return {job.host_name(host), job.ranks_on(host), details.node_id(host), details.first_node_rank(host),
          host == job.local_host()};
}

Tables TableLimit::tables_for(const Job& job, bool has_shared_store) const {
  if (job.size() <= ranks_) return Tables::full;
  return has_shared_store && job.size() <= shared_factor * ranks_ ? Tables::shared : Tables::none;
}

NamespaceLayout TableLimit::layout_of(const Job& job, Tables tables) const {
  const JobDetails& details = details_of(job);
  NamespaceLayout layout{.name = job.name(),
                         .size = job.size(),
                         .universe_size = job.universe_size(),
                         .host_count = job.host_count(),
                         .first_job = details.first_job(),
                         .rank_offset = details.rank_offset(),
                         .tables = tables};
  if (const auto parent = job.parent()) layout.parent = {job_name(layout.name, parent->job), parent->rank};
  for (std::uint32_t program = 0; program < job.program_count(); ++program)
    layout.programs.push_back(job.ranks_of_program(program));

  if (tables != Tables::none || (job.host_count() <= ranks_ && job.size() <= listed_factor * ranks_)) {
    for (std::uint32_t host = 0; host < job.host_count(); ++host) layout.hosts.push_back(layout_of_host(job, host));
  } else if (const auto local = job.local_host()) {
    layout.hosts.push_back(layout_of_host(job, *local));
  }
  return layout;
}

}  // namespace muster::pmix
