#include "server.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "mapping.hpp"

namespace muster::simple {
namespace {

/// The key under which a spawned job inherits its parent's name.
constexpr const char* parent_key = "PMI_spawner_jobid";

/// MPICH 5 removes its shared memory only in MPI_Finalize. It names the files by the FNV-1a hash of the job's name.
std::string shared_memory_of(const std::string& job_name) {
  std::uint32_t hash = 2166136261U;
  for (const char letter : job_name) hash = (hash ^ static_cast<unsigned char>(letter)) * 16777619U;
  return fmt::format("/dev/shm/mpich_*_{:x}_*", hash);
}

PmiServices::Reply<std::string> error_as_absence(Found found) {
  return [found = std::move(found)](const Result<std::string>& result) {
    found(result.ok() ? Value(result.value()) : std::nullopt);
  };
}

/// Withholds a path with a space, semicolon or backslash, at which MPICH would cut it and complain of a missing file.
/// With no path, MPICH discovers the topology itself.
PmiServices::Reply<std::string> as_plain_path(Found found) {
  return error_as_absence([found = std::move(found)](const Value& path) {
    found(path && path->find_first_of(" ;\\") == std::string::npos ? path : std::nullopt);
  });
}

}  // namespace

void Server::initialize(Rank rank) {
  // MPICH 5 initializes again for a session that follows another, and finalizes once.
  if (unfinalized_.contains(rank)) return;
  if (ever_initialized_.empty()) claim_shared_memory();
  ever_initialized_.insert(rank);
  unfinalized_.insert(rank);
  services_.initialized(rank);
}

void Server::finalize(Rank rank) {
  unfinalized_.erase(rank);
  services_.finalized(rank);
}

void Server::claim_shared_memory() {
  try {
    services_.make_directories();
    const auto marker = services_.scratch_directory() + "/mpich.remove";
    if (::symlink(shared_memory_of(job_.name()).c_str(), marker.c_str()) != 0)
      throw os_error("cannot create " + marker);
  } catch (const Error& error) {
    context_.log().at(verbosity::choice, "MPICH's shared memory may stay behind: ", error.what());
  }
}

// ---- Keys

void Server::get(Rank rank, const std::string& key, Found found) {
  if (key == "PMI_process_mapping") return found(mapping_for(rank));
  if (key == "PMI_hwloc_xmlfile") return services_.topology(as_plain_path(std::move(found)));
  found(store_.find(key));
}

Value Server::mapping_for(Rank rank) {
  if (asked_for_mapping_.empty()) mapping_ = process_mapping(job_);
  asked_for_mapping_.insert(rank);
  report_stuck_inits();
  return mapping_;
}

void Server::enter_barrier(Rank rank, Store::Passed passed) {
  store_.enter_barrier(rank, std::move(passed));
  end_stuck_attribute_waits();
}

void Server::get_node_attribute(Rank rank, const std::string& key, bool waits, Found found) {
  if (!waits) return found(node_attributes_.find(key));
  node_attributes_.await(rank, key, std::move(found));
  end_stuck_attribute_waits();
}

// ---- Other jobs, and the user

void Server::look_up(const std::string& name, Found found) {
  services_.lookup(name, Duration::zero(), error_as_absence(std::move(found)));
}

void Server::spawn(Rank parent, pmi_call::Spawn spawn, PmiServices::Reply<JobId> reply) {
  spawn.parent = parent;
  spawn.inheritance.push_back({parent_key, job_.name()});
  services_.ask(std::move(spawn), std::move(reply));
}

Value Server::parent_name() const { return store_.find(parent_key); }

void Server::refuse(const std::string& what, Callback then) {
  services_.ask(pmi_call::Warn{concat("a rank asked for ", what, ", which Muster does not serve")},
                [then = std::move(then)](const Result<>& /*told*/) { then(); });
}

// ---- Ranks that will never come

void Server::exited(Rank rank) {
  exited_.insert(rank);
  has_exit_without_init_ |= !ever_initialized_.contains(rank);
  report_stuck_inits();
  end_stuck_attribute_waits();
}

void Server::ranks_lost(const IdSet& ranks) {
  lost_.insert(ranks);
  store_.ranks_lost();
  end_stuck_attribute_waits();
}

/// Reports the ranks as being in a fence of the whole job. The daemon then fails the job and names the rank that has
/// left, as it does for a barrier.
void Server::report_as_waiting(const IdSet& ranks) {
  for (const Rank rank : ranks) services_.entered_fence(rank, {{.job = job_.id()}});
}

/// A rank that has asked for the mapping is in MPI_Init. MPICH 5 then waits for the host's other ranks in shared
/// memory, not in a barrier, so nothing else would find that one of them has left.
void Server::report_stuck_inits() {
  if (is_rank_missing()) report_as_waiting(asked_for_mapping_ & unfinalized_);
}

/// Any local rank may put an attribute. So a wait for one is stuck if a local rank is lost, or if all have exited or
/// are waiting too.
void Server::end_stuck_attribute_waits() {
  if (node_attributes_.waiting().empty()) return;
  IdSet able = local_ranks();
  if (!(able & lost_).empty()) return node_attributes_.end_waits();
  able.erase(exited_);
  able.erase(store_.in_barrier());
  able.erase(node_attributes_.waiting());
  if (!able.empty()) return;
  if (is_rank_missing()) return report_as_waiting(node_attributes_.waiting());
  node_attributes_.end_waits();
}

}  // namespace muster::simple
