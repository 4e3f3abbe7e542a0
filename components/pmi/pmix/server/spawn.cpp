// The upcall for a spawn.
#include "other_jobs.hpp"
#include "upcalls.hpp"

namespace muster::pmix {
namespace {

/// The directives that stand for MPI's info keys.
constexpr std::array<std::pair<std::string_view, const char*>, 8> info_keys{{{PMIX_HOSTFILE, "hostfile"},
                                                                             {PMIX_ADD_HOST, "add-host"},
                                                                             {PMIX_ADD_HOSTFILE, "add-hostfile"},
                                                                             {PMIX_PPR, "ppr"},
                                                                             {PMIX_RANKBY, "rank_by"},
                                                                             {PMIX_BINDTO, "bind_to"},
                                                                             {PMIX_PSET_NAME, "pset"},
                                                                             {PMIX_MAPBY, "map_by"}}};
/// Directives that say what every spawn does anyway, or that libpmix itself has added.
constexpr std::array<std::string_view, 11> without_effect{
    PMIX_PERSONALITY, PMIX_FWD_STDOUT,        PMIX_FWD_STDERR,          PMIX_FWD_STDDIAG, PMIX_SPAWNED, PMIX_PARENT_ID,
    PMIX_USERID,      PMIX_REQUESTOR_IS_TOOL, PMIX_REQUESTOR_IS_CLIENT, PMIX_GRPID,       "pmix.nonpmi"};

void apply(const pmix_info_t& directive, SpawnProgram& program, std::vector<NamedValue>& keys) {
  const std::string_view key = directive.key;
  const std::string text = find_text({&directive, 1}, key);
  const pmix_value_t* setting = find_value({&directive, 1}, PMIX_SET_ENVAR, PMIX_ENVAR);
  if (key == PMIX_WDIR) {
    program.directory = text;
  } else if (key == PMIX_HOST) {
    program.hosts = text;
  } else if (setting != nullptr && setting->data.envar.envar != nullptr && setting->data.envar.value != nullptr) {
    program.environment.set(setting->data.envar.envar, setting->data.envar.value);
  } else if (std::ranges::count(without_effect, key) == 0) {
    const auto* known = std::ranges::find(info_keys, key, [](const auto& pair) { return pair.first; });
    const std::string name = known != info_keys.end() ? known->second : attribute_named(directive.key);
    std::erase_if(keys, [&](const NamedValue& other) { return other.name == name; });
    keys.push_back({name, text});
  }
}

pmix_status_t on_spawn(const pmix_proc_t* parent, const pmix_info_t* info, std::size_t info_count,
                       const pmix_app_t* apps, std::size_t count, pmix_spawn_cbfunc_t done, void* context) {
  pmi_call::Spawn call{.parent = parent->rank};
  for (const pmix_app_t& app : std::span(apps, count)) {
    SpawnProgram program{.arguments = strings_of(app.argv),
                         .environment = {strings_of(app.env)},
                         .directory = app.cwd != nullptr ? app.cwd : "",
                         .count = static_cast<std::uint32_t>(app.maxprocs)};
    if (program.arguments.empty()) program.arguments.emplace_back();
    if (app.cmd != nullptr) program.arguments.front() = app.cmd;
    if (app.maxprocs < 1 || program.arguments.front().empty()) return PMIX_ERR_BAD_PARAM;
    auto& keys = call.keys.emplace_back();
    for (const Infos directives : {Infos(info, info_count), Infos(app.info, app.ninfo)}) {
      for (const pmix_info_t& directive : directives) apply(directive, program, keys);
    }
    call.programs.push_back(std::move(program));
  }
  DaemonLink::instance().ask(std::move(call), [done, context](const Result<JobId>& job) {
    if (pmix_nspace_t none{}; !job.ok()) return done(PMIX_ERR_JOB_FAILED_TO_LAUNCH, none, context);
    introduce_child(job.value(), [done, context, name = job_name(served_job().name, job.value())] {
      pmix_proc_t child = proc_named(name, 0);
      done(PMIX_SUCCESS, child.nspace, context);
    });
  });
  return PMIX_SUCCESS;
}

}  // namespace

void add_spawn_upcalls(pmix_server_module_t& table) { table.spawn = on_spawn; }

}  // namespace muster::pmix
