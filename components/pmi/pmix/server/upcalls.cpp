#include "upcalls.hpp"

#include "daemon_link.hpp"
#include "info.hpp"

namespace muster::pmix {
namespace {

/// Data on loan to libpmix, until it calls give_back().
struct Loan {
  Buffer data;
  std::optional<to_daemon::FenceOver> notice;

  static void give_back(void* context) {
    const std::unique_ptr<Loan> loan(static_cast<Loan*>(context));
    if (loan->notice) DaemonLink::instance().notify(*loan->notice);
  }
};

PmiServices::Reply<Buffer> lending(pmix_modex_cbfunc_t done, void* context, pmix_status_t failure,
                                   const std::optional<to_daemon::FenceOver>& notice) {
  return [=](const Result<Buffer>& answer) {
    const Buffer data = answer.ok() ? answer.value() : Buffer();
    done(answer.ok() ? PMIX_SUCCESS : failure, data.empty() ? nullptr : data.data(), data.size(), context,
         Loan::give_back, std::make_unique<Loan>(data, notice).release());
  };
}

PmiServices::Reply<Buffer> confirming(pmix_op_cbfunc_t done, void* context) {
  return [=](const Result<Buffer>& answer) {
    if (done != nullptr) done(answer.ok() ? PMIX_SUCCESS : PMIX_ERROR, context);
  };
}

pmix_status_t on_fence(const pmix_proc_t* procs, std::size_t count, const pmix_info_t* /*info*/,
                       std::size_t /*info_count*/, char* data, std::size_t size, pmix_modex_cbfunc_t done,
                       void* context) {
  std::vector<Proc> who;
  for (const pmix_proc_t& proc : std::span(procs, count)) who.push_back({proc.nspace, proc.rank});
  DaemonLink::instance().call(to_daemon::Fence{who}, lending(done, context, PMIX_ERR_UNREACH, {{who}}), {data, size});
  std::free(data);  // NOLINT(*-no-malloc)
  return PMIX_SUCCESS;
}

pmix_status_t on_fetch(const pmix_proc_t* owner, const pmix_info_t* /*info*/, std::size_t /*info_count*/,
                       pmix_modex_cbfunc_t done, void* context) {
  DaemonLink::instance().call(to_daemon::Fetch{{owner->nspace, owner->rank}},
                              lending(done, context, PMIX_ERR_NOT_FOUND, std::nullopt));
  return PMIX_SUCCESS;
}

pmix_status_t on_abort(const pmix_proc_t* caller, void* /*object*/, int code, const char* message,
                       pmix_proc_t* /*targets*/, std::size_t /*count*/, pmix_op_cbfunc_t done, void* context) {
  const std::string text = message != nullptr ? message : "";
  // Open MPI 4 has this in place of no message.
  DaemonLink::instance().call(to_daemon::Abort{caller->rank, code, text == "N/A" ? "" : text},
                              confirming(done, context));
  return PMIX_SUCCESS;
}

/// libpmix holds a lock meanwhile, so this must end on another thread even if there is nothing to print.
void on_log(const pmix_proc_t* caller, const pmix_info_t* entries, std::size_t count, const pmix_info_t* /*info*/,
            std::size_t /*info_count*/, pmix_op_cbfunc_t done, void* context) {
  const Infos texts(entries, count);
  if (auto output = find_text(texts, PMIX_LOG_STDOUT); !output.empty())
    DaemonLink::instance().call(to_daemon::Print{caller->rank, false, std::move(output)}, confirming(nullptr, nullptr));
  DaemonLink::instance().call(to_daemon::Print{caller->rank, true, find_text(texts, PMIX_LOG_STDERR)},
                              confirming(done, context));
}

std::vector<std::string> strings_of(char** list) {
  std::vector<std::string> strings;
  for (; list != nullptr && *list != nullptr; ++list) strings.emplace_back(*list);
  return strings;
}

void apply_directives(SpawnProgram& program, Infos directives) {
  program.directory = find_text(directives, PMIX_WDIR, program.directory);
  program.hosts = find_text(directives, PMIX_HOST, program.hosts);
  program.map_by = find_text(directives, PMIX_MAPBY, program.map_by);
  for (const pmix_info_t& directive : directives) {
    const pmix_value_t* setting = find_value({&directive, 1}, PMIX_SET_ENVAR, PMIX_ENVAR);
    if (setting != nullptr && setting->data.envar.envar != nullptr && setting->data.envar.value != nullptr)
      program.environment.set(setting->data.envar.envar, setting->data.envar.value);
  }
}

pmix_status_t on_spawn(const pmix_proc_t* parent, const pmix_info_t* info, std::size_t info_count,
                       const pmix_app_t* apps, std::size_t count, pmix_spawn_cbfunc_t done, void* context) {
  to_daemon::Spawn call{.parent = parent->rank};
  for (const pmix_app_t& app : std::span(apps, count)) {
    SpawnProgram program{.arguments = strings_of(app.argv),
                         .environment = {strings_of(app.env)},
                         .directory = app.cwd != nullptr ? app.cwd : "",
                         .count = static_cast<std::uint32_t>(app.maxprocs)};
    if (program.arguments.empty()) program.arguments.emplace_back();
    if (app.cmd != nullptr) program.arguments.front() = app.cmd;
    if (app.maxprocs < 1 || program.arguments.front().empty()) return PMIX_ERR_BAD_PARAM;
    apply_directives(program, {info, info_count});
    apply_directives(program, {app.info, app.ninfo});
    call.programs.push_back(std::move(program));
  }
  DaemonLink::instance().call(call, [done, context](const Result<Buffer>& name) {
    pmix_proc_t child = proc_named(name.ok() ? name.value().view() : "", 0);
    done(name.ok() ? PMIX_SUCCESS : PMIX_ERR_JOB_FAILED_TO_LAUNCH, child.nspace, context);
  });
  return PMIX_SUCCESS;
}

}  // namespace

pmix_server_module_t upcalls() {
  pmix_server_module_t table{};
  table.fence_nb = on_fence;
  table.direct_modex = on_fetch;
  table.abort = on_abort;
  table.log = on_log;
  table.spawn = on_spawn;
  add_directory_upcalls(table);
  return table;
}

}  // namespace muster::pmix
