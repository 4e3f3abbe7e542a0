// What libpmix asks of its host. Each upcall copies its arguments into a call to the daemon, and returns.
#pragma once

#include "daemon_link.hpp"
#include "info.hpp"

namespace muster::pmix {

/// The job that this process serves. It is complete before the first client comes, and is global since upcalls carry no
/// context.
struct ServedJob {
  std::string name;
  JobId id = 0;
  NamespaceLayout::Host host;
  std::string directory;
  /// The ranks of each set, by its name.
  std::map<std::string, IdSet> process_sets;
};
ServedJob& served_job();

pmix_server_module_t upcalls();

/// Each fills in a part of the table that upcalls() returns.
void add_client_upcalls(pmix_server_module_t& table);
void add_fence_upcalls(pmix_server_module_t& table);
void add_direct_modex_upcalls(pmix_server_module_t& table);
void add_name_upcalls(pmix_server_module_t& table);
void add_query_upcalls(pmix_server_module_t& table);
void add_spawn_upcalls(pmix_server_module_t& table);
void add_control_upcalls(pmix_server_module_t& table);

/// Tells the user what a rank has asked for in vain, and returns the status for that rank.
pmix_status_t unserved(const std::string& what);
/// "PMIX_TIMEOUT" for "pmix.timeout".
std::string attribute_named(const char* key);
/// Nothing if one of `procs` is no rank or job of this DVM.
std::optional<std::vector<Participants>> participants_among(std::span<const pmix_proc_t> procs);

/// A reply that lends libpmix the modex data in the daemon's answer.
PmiServices::Reply<Buffer> lending(pmix_modex_cbfunc_t done, void* context, pmix_status_t other_failure);

/// A reply that gives libpmix only the status of the daemon's answer.
template <class Value = Buffer>
PmiServices::Reply<Value> confirming(pmix_op_cbfunc_t done, void* context) {
  return [=](const Result<Value>& answer) {
    if (done != nullptr) done(status_of(answer), context);
  };
}

/// A State in which several replies collect their answers. `conclude` gets it when the last copy of the pointer is
/// dropped.
template <class State, class Conclude>
std::shared_ptr<State> gathering(Conclude conclude) {
  return {std::make_unique<State>().release(), [conclude](State* state) { conclude(std::unique_ptr<State>(state)); }};
}

}  // namespace muster::pmix
