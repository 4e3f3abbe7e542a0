// What the ranks of one job on one host can ask for, through PMI-1 or PMI-2.
#pragma once

#include <muster/pmi_extensions.hpp>

#include "node_attributes.hpp"
#include "store.hpp"

namespace muster::simple {

class Server {
 public:
  Server(Context& context, const Job& job, ExtendedPmiServices& services)
      : context_(context), job_(job), services_(services), store_(job, services) {}

  const Job& job() const { return job_; }
  ExtendedPmiServices& services() { return services_; }

  void initialize(Rank rank);
  void finalize(Rank rank);

  /// The puts return whether the entry fits.
  bool put(NamedValue entry) { return store_.put(std::move(entry)); }
  /// Also has the keys that a launcher provides, such as PMI_process_mapping.
  void get(Rank rank, const std::string& key, Found found);
  void enter_barrier(Rank rank, Store::Passed passed);
  bool put_node_attribute(const NamedValue& entry) { return node_attributes_.put(entry); }
  void get_node_attribute(Rank rank, const std::string& key, bool waits, Found found);

  void look_up(const std::string& name, Found found);
  void spawn(Rank parent, pmi_call::Spawn spawn, PmiServices::Reply<JobId> reply);
  /// The name of the job that spawned this one through PMI-1 or PMI-2.
  Value parent_name() const;
  /// Tells the user that `what` is not served. Answer the rank in `then`, so that the job cannot end first.
  void refuse(const std::string& what, Callback then);

  void exited(Rank rank);
  void ranks_lost(const IdSet& ranks);
  void out_of_memory() { store_.give_up(); }

 private:
  IdSet local_ranks() const { return job_.ranks_on(job_.local_host().value_or(0)); }
  void claim_shared_memory();
  Value mapping_for(Rank rank);
  bool is_rank_missing() const { return has_exit_without_init_ && lost_.empty(); }
  void report_as_waiting(const IdSet& ranks);
  void report_stuck_inits();
  void end_stuck_attribute_waits();

  Context& context_;
  const Job& job_;
  ExtendedPmiServices& services_;
  Store store_;
  NodeAttributes node_attributes_;
  Value mapping_;

  IdSet ever_initialized_;
  IdSet unfinalized_;
  IdSet asked_for_mapping_;
  IdSet exited_;
  IdSet lost_;  // on any host
  /// A rank has exited without ever initializing.
  bool has_exit_without_init_ = false;
};

}  // namespace muster::simple
