#include "runtime/cli/session/submission.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>

#include "framework/hardware/gpu_lists.hpp"
#include "framework/mca/frameworks.hpp"
#include "framework/mca/values.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/files.hpp"
#include "runtime/cli/options/other_launchers.hpp"
#include "runtime/head/placement/allocation.hpp"
#include "runtime/parameters/all.hpp"
#include "runtime/parsing/host_choice.hpp"
#include "runtime/parsing/map_words.hpp"
#include "runtime/parsing/request.hpp"

namespace muster::cli {

namespace {

Environment exported(mca::Registry& registry, const std::vector<std::string>& words) {
  Environment variables;
  for (const std::string& word : words) {
    if (!mca::export_variable(word, registry.services().environment, variables))
      registry.log("runtime").warn("-x names ", in_quotes(word), ", which is not set");
  }
  return variables;
}

std::string value_for_ranks(const Environment& variables, const Environment& base, std::string_view name) {
  return variables.get(name).value_or(base.get(name).value_or(""));
}

/// The PATH and LD_LIBRARY_PATH that all programs start from. A batch calls this for each line, so the rest of `own` is
/// not copied.
Environment search_paths(const Environment& variables, const Environment& own) {
  Environment paths;
  for (const char* name : {"PATH", "LD_LIBRARY_PATH"}) paths.set(name, value_for_ranks(variables, own, name));
  return paths;
}

/// Puts the folder first in a search path. `base` gives the path if `variables` lacks it.
void put_first(Environment& variables, const Environment& base, std::string_view name, const std::string& folder) {
  const std::string rest = value_for_ranks(variables, base, name);
  variables.set(name, rest.empty() ? folder : concat(folder, ':', rest));
}

bool is_program(const std::string& path) {
  struct stat about {};
  return ::stat(path.c_str(), &about) == 0 && S_ISREG(about.st_mode) && ::access(path.c_str(), X_OK) == 0;
}

/// `mpirun a.out` works in every other launcher, so the working directory is searched after PATH.
void find_in_directory(protocol::Program& program, const Environment& base) {
  std::string& name = program.arguments.front();
  if (name.find('/') != std::string::npos || !is_program(concat(program.directory, '/', name))) return;
  const auto folders = split(value_for_ranks(program.variables, base, "PATH"), ':');
  if (std::ranges::none_of(folders, [&](const std::string& folder) { return is_program(concat(folder, '/', name)); }))
    name.insert(0, "./");
}

protocol::Program make_program(mca::Registry& registry, const CommandLine& line, const ProgramLine& part,
                               const Environment& base) {
  const Environment& own = registry.services().environment;
  protocol::Program program{part.arguments, {}, absolute_path(own, part.directory), part.process_set};
  program.variables.overlay(exported(registry, part.exports));
  // The paths are made absolute, since the ranks may have another working directory.
  if (!line.prefix.empty()) {
    put_first(program.variables, base, "PATH", absolute_path(own, line.prefix + "/bin"));
    put_first(program.variables, base, "LD_LIBRARY_PATH", absolute_path(own, line.prefix + "/lib"));
  }
  if (!part.search_path.empty()) put_first(program.variables, base, "PATH", absolute_path(own, part.search_path));
  find_in_directory(program, base);
  return program;
}

protocol::PlacementRequest placement_of(mca::Registry& registry, const CommandLine& line) {
  std::vector<parsing::PlacementOptions> options;
  options.reserve(line.programs.size());
  for (const ProgramLine& part : line.programs) options.push_back(part.placement);

  // Parameters stand in for the first program's options, which the later programs inherit.
  std::map<std::string, const mca::Setting*> stand_ins;
  const auto by_default = [&](std::string& policy, const char* option, const Parameter& parameter) {
    const mca::Setting* setting = registry.settings().find("", parameter);
    if (setting == nullptr || !policy.empty()) return;
    policy = setting->value;
    stand_ins[option] = setting;
  };
  parsing::PlacementOptions& first = options.front();
  if (first.rankfile.empty() && first.per_host == 0) by_default(first.map_by, "--map-by", parameter::mapping_policy);
  // In Open MPI, to include only the sequential mapper is to ask for its mapping.
  const std::string sequence = parsing::map_word::sequence.text;
  const mca::Setting* mappers = registry.settings().find("", {.name = Rmaps::framework});
  const bool is_seq_inherited = registry.services().environment.get("OMPI_MCA_rmaps") == sequence &&
                                !first.hostfiles.empty() && first.per_host == 0 && first.rankfile.empty() &&
                                first.rank_by.empty();
  if ((mappers != nullptr ? mappers->value == sequence : is_seq_inherited) && first.map_by.empty())
    first.map_by = sequence;
  if (!first.names_rank_lines()) by_default(first.rank_by, "--rank-by", parameter::ranking_policy);
  by_default(first.bind_to, "--bind-to", parameter::binding_policy);
  try {
    return parsing::make_request(registry, options, dialect_of(registry.parameters()));
  } catch (const Error& error) {
    const auto stand_in = stand_ins.find(error.place());
    if (stand_in == stand_ins.end()) throw;
    throw usage_error(error.cause(), error.remedy()).at(stand_in->second->where());
  }
}

void note_gpu_lists(protocol::client::Submit& submit, const Environment& own) {
  protocol::PlacementRequest& request = submit.placement;
  if (submit.spec.forward_environment) request.submitters_gpu_lists = gpu_lists_in(own);
  for (auto* programs : {&request.programs, &request.programs_of_pair}) {
    for (std::size_t index = 0; index < programs->size(); ++index) {
      Environment& lists = (*programs)[index].devices.lists = gpu_lists_in(submit.spec.variables);
      lists.overlay(gpu_lists_in(submit.spec.programs[index].variables));
    }
  }
}

void refuse_running_on(const CommandLine& line) {
  const char* option = line.job.keep_going ? "--keep-going" : nullptr;
  if (line.job.fault_tolerant) option = "--with-ft";
  if (line.outlives_statuses.value_or(false)) option = "error-nonzero-status=false";
  if (option == nullptr) return;
  throw usage_error(concat("--max-restarts ends all ranks when one fails, and ", option, " lets them run on"),
                    "leave one of them out");
}

}  // namespace

Duration time_limit_of(const CommandLine& line, const Environment& environment) {
  constexpr const char* variable = "MPIEXEC_TIMEOUT";
  const auto inherited = environment.get(variable).value_or("");
  const bool has_jobs = line.verb == Verb::run || line.verb == Verb::batch;
  if (line.timeout > Duration::zero() || !has_jobs || inherited.empty()) return line.timeout;
  try {
    return mca::parse_duration(inherited);
  } catch (const Error& error) {
    throw error.at(variable);
  }
}

protocol::client::Submit make_submission(mca::Registry& registry, const CommandLine& line) {
  if (!line.style.folder.empty()) require_writable_folder(line.style.folder, "--output-filename");
  protocol::client::Submit submit{.spec = line.job,
                                  .placement = placement_of(registry, line),
                                  .timeout = time_limit_of(line, registry.services().environment),
                                  .wants_plan = line.dry_run || line.show_map,
                                  .dry_run = line.dry_run,
                                  .timing = line.timing,
                                  .after = line.after};
  submit.spec.streams.input = protocol::StreamOptions::Input::none;
  submit.spec.keep_going = line.job.keep_going || line.job.fault_tolerant;
  submit.spec.shares_hosts = line.job.shares_hosts || line.uses_dvm();
  if (submit.spec.shares_hosts) submit.placement.memory_per_rank = line.job.supervision.memory_per_rank;
  if (line.job.max_restarts > 0) {
    refuse_running_on(line);
    submit.spec.outlives_statuses = false;  // A dialect may have set it.
  }
  submit.spec.variables = registry.settings().for_ranks();
  submit.spec.variables.overlay(exported(registry, line.exports));
  const Environment base = search_paths(submit.spec.variables, registry.services().environment);
  for (const ProgramLine& part : line.programs)
    submit.spec.programs.push_back(make_program(registry, line, part, base));
  if (submit.placement.wants_devices()) note_gpu_lists(submit, registry.services().environment);
  return submit;
}

std::vector<mca::Setting> settings_of_job(mca::Registry& registry) {
  auto own = registry.settings().for_daemons();
  std::erase_if(own, [](const mca::Setting& setting) { return setting.source < mca::Source::tune_file; });
  for (const mca::Setting& setting : own) {
    const auto framework = mca::prefix_of(setting.name);
    auto is_set = [&](const Parameter& parameter) { return setting.names("", parameter); };
    const bool is_of_daemons =
        framework == "ras" || framework == "plm" || framework == "pmi" ||
        std::ranges::any_of(
            std::array{parameter::host_timeout, parameter::fan_out, parameter::side_links, mca::preload}, is_set);
    if (setting.source == mca::Source::command_line && is_of_daemons)
      registry.log("runtime").warn(setting.name, " has no effect on one job; give it when the daemons are started");
  }
  return own;
}

protocol::client::Submitter this_submitter() {
  // The umask can be read only by setting it. A strict one does no harm to a file that a thread creates meanwhile.
  const mode_t mask = ::umask(S_IRWXG | S_IRWXO);
  ::umask(mask);
  protocol::client::Submitter submitter{mask};
  for (rlimit limit{}; ::getrlimit(static_cast<int>(submitter.limits.size()), &limit) == 0;)
    submitter.limits.push_back({limit.rlim_cur, limit.rlim_max});
  return submitter;
}

std::vector<Host> hosts_for(mca::Registry& registry, const CommandLine& line) {
  const auto request = placement_of(registry, line);
  for (const protocol::HostChoice& choice : request.choices) {
    if (!choice.bindings.empty() && line.verb != Verb::check)
      throw parsing::misplaced_binding(choice.bindings[0].first);
  }
  return placement::allocate(registry, request);
}

}  // namespace muster::cli
