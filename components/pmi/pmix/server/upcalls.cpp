#include "upcalls.hpp"

namespace muster::pmix {
namespace {

pmix_status_t on_abort(const pmix_proc_t* caller, void* /*object*/, int code, const char* message,
                       pmix_proc_t* /*targets*/, std::size_t /*count*/, pmix_op_cbfunc_t done, void* context) {
  const std::string text = message != nullptr ? message : "";
  // Open MPI 4 sends "N/A" for no message.
  DaemonLink::instance().call(to_daemon::Abort{caller->rank, code, text == "N/A" ? "" : text},
                              confirming(done, context));
  return PMIX_SUCCESS;
}

/// libpmix holds a lock during this upcall, so `done` must be called from another thread, even with nothing to print.
void on_log(const pmix_proc_t* caller, const pmix_info_t* entries, std::size_t count, const pmix_info_t* /*info*/,
            std::size_t /*info_count*/, pmix_op_cbfunc_t done, void* context) {
  const Infos texts(entries, count);
  if (auto output = find_text(texts, PMIX_LOG_STDOUT); !output.empty())
    DaemonLink::instance().call(to_daemon::Print{caller->rank, false, std::move(output)}, confirming(nullptr, nullptr));
  DaemonLink::instance().call(to_daemon::Print{caller->rank, true, find_text(texts, PMIX_LOG_STDERR)},
                              confirming(done, context));
}

}  // namespace

ServedJob& served_job() {
  static ServedJob served;
  return served;
}

pmix_server_module_t upcalls() {
  pmix_server_module_t table{};
  table.abort = on_abort;
  table.log = on_log;
  table.allocate = [](auto... /*arguments*/) { return unserved("PMIx_Allocation_request"); };
  table.monitor = [](auto... /*arguments*/) { return unserved("PMIx_Process_monitor"); };
  table.iof_pull = [](auto... /*arguments*/) { return unserved("PMIx_IOF_pull"); };
  table.push_stdin = [](auto... /*arguments*/) { return unserved("PMIx_IOF_push"); };
  table.fabric = [](auto... /*arguments*/) { return unserved("PMIx_Fabric_register"); };
  table.get_credential = [](auto... /*arguments*/) { return unserved("PMIx_Get_credential"); };
  table.validate_credential = [](auto... /*arguments*/) { return unserved("PMIx_Validate_credential"); };
  for (const auto add : {add_client_upcalls, add_fence_upcalls, add_direct_modex_upcalls, add_name_upcalls,
                         add_query_upcalls, add_spawn_upcalls, add_control_upcalls})
    add(table);
  return table;
}

pmix_status_t unserved(const std::string& what) {
  DaemonLink::instance().warn(concat("a rank has asked for ", what, ", which Muster does not serve"));
  return PMIX_ERR_NOT_SUPPORTED;
}

std::string attribute_named(const char* key) {
  const char* name = PMIx_Get_attribute_name(const_cast<char*>(key));  // NOLINT(*-const-cast)
  return name != nullptr ? name : key;
}

std::optional<std::vector<Participants>> participants_among(std::span<const pmix_proc_t> procs) {
  std::vector<Proc> named;
  for (const pmix_proc_t& proc : procs) named.push_back({proc.nspace, proc.rank});
  return participants(served_job().name, named);
}

PmiServices::Reply<Buffer> lending(pmix_modex_cbfunc_t done, void* context, pmix_status_t other_failure) {
  return [=](const Result<Buffer>& answer) {
    auto lent = std::make_unique<Buffer>(answer.ok() ? answer.value() : Buffer());
    const BytesView data = lent->view();
    auto give_back = [](void* owned) { std::unique_ptr<Buffer>(static_cast<Buffer*>(owned)).reset(); };
    done(status_of(answer, other_failure), data.empty() ? nullptr : data.data(), data.size(), context, give_back,
         lent.release());
  };
}

}  // namespace muster::pmix
