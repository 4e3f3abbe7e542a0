#include "runtime/cli/submission.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "framework/mca/frameworks.hpp"
#include "framework/mca/values.hpp"
#include "framework/os/words.hpp"
#include "runtime/cli/files.hpp"
#include "runtime/protocol/parameters.hpp"

namespace muster::cli {

namespace {

void apply_export(mca::Registry& registry, const std::string& word, Environment& variables) {
  const Environment& own = registry.services().environment;
  if (word.find('=') != std::string::npos) {
    variables.overlay({{word}});
  } else if (word.ends_with('*')) {
    for (const std::string& entry : own.entries) {
      if (entry.starts_with(std::string_view(word).substr(0, word.size() - 1))) variables.overlay({{entry}});
    }
  } else if (const auto value = own.get(word)) {
    variables.set(word, *value);
  } else {
    registry.log("runtime").warn("-x ", word, ": no such variable is set here");
  }
}

std::string value_for_ranks(const Environment& variables, const Environment& own, std::string_view name) {
  return variables.get(name).value_or(own.get(name).value_or(""));
}

void put_first(Environment& variables, const Environment& own, std::string_view name, const std::string& folder) {
  const std::string rest = value_for_ranks(variables, own, name);
  variables.set(name, rest.empty() ? folder : concat(folder, ':', rest));
}

bool is_program(const std::string& path) {
  struct stat about {};
  return ::stat(path.c_str(), &about) == 0 && S_ISREG(about.st_mode) && ::access(path.c_str(), X_OK) == 0;
}

/// `mpirun a.out` works in every other launcher, so the working directory is searched after PATH.
void find_in_directory(protocol::Program& program, const Environment& own) {
  std::string& name = program.arguments.front();
  if (name.find('/') != std::string::npos || !is_program(concat(program.directory, '/', name))) return;
  const auto folders = split(value_for_ranks(program.variables, own, "PATH"), ':');
  if (std::ranges::none_of(folders, [&](const std::string& folder) { return is_program(concat(folder, '/', name)); }))
    name.insert(0, "./");
}

protocol::Program make_program(mca::Registry& registry, const CommandLine& line, const ProgramLine& part) {
  const Environment& own = registry.services().environment;
  protocol::Program program{part.arguments, registry.settings().for_ranks(), rank_directory(own, part.directory)};
  for (const std::string& word : line.exports) apply_export(registry, word, program.variables);
  for (const std::string& word : part.exports) apply_export(registry, word, program.variables);
  if (!line.prefix.empty()) {
    put_first(program.variables, own, "PATH", line.prefix + "/bin");
    put_first(program.variables, own, "LD_LIBRARY_PATH", line.prefix + "/lib");
  }
  if (!part.search_path.empty()) put_first(program.variables, own, "PATH", part.search_path);
  find_in_directory(program, own);
  return program;
}

protocol::PlacementRequest placement_of(mca::Registry& registry, const CommandLine& line) {
  std::vector<placement::Options> options;
  options.reserve(line.programs.size());
  for (const ProgramLine& part : line.programs) options.push_back(part.placement);
  return placement::make_request(registry, options);
}

Duration time_limit_of(const CommandLine& line, const Environment& environment) {
  constexpr const char* variable = "MPIEXEC_TIMEOUT";
  const auto inherited = environment.get(variable).value_or("");
  if (line.timeout > Duration::zero() || inherited.empty()) return line.timeout;
  try {
    return mca::parse_duration(inherited);
  } catch (const Error& error) {
    throw error.at(variable);
  }
}

}  // namespace

protocol::client::Submit make_submission(mca::Registry& registry, const CommandLine& line) {
  using protocol::client::PlanForm;
  protocol::client::Submit submit{.spec = line.job,
                                  .placement = placement_of(registry, line),
                                  .timeout = time_limit_of(line, registry.services().environment),
                                  .dry_run = line.dry_run,
                                  .timing = line.timing};
  submit.spec.streams.input = protocol::StreamOptions::Input::none;
  if (line.dry_run || line.show_map) submit.plan = line.dry_run && line.json ? PlanForm::json : PlanForm::drawing;
  for (const ProgramLine& part : line.programs) submit.spec.programs.push_back(make_program(registry, line, part));
  return submit;
}

std::vector<mca::Setting> settings_of_job(mca::Registry& registry) {
  auto own = registry.settings().travelling();
  std::erase_if(own, [](const mca::Setting& setting) { return setting.source < mca::Source::tune_file; });
  for (const mca::Setting& setting : own) {
    const auto framework = mca::prefix_of(setting.name);
    auto is_set = [&](const Parameter& parameter) { return setting.names("", parameter); };
    const bool is_of_daemons =
        framework == "ras" || framework == "plm" || framework == "pmi" ||
        std::ranges::any_of(std::array{parameter::host_timeout, parameter::fan_out, parameter::side_links}, is_set);
    if (setting.source == mca::Source::command_line && is_of_daemons)
      registry.log("runtime").warn(setting.name, " has no effect on one job; give it when the daemons are started");
  }
  return own;
}

std::vector<Host> hosts_for(mca::Registry& registry, const CommandLine& line) {
  return placement::allocate(registry, placement_of(registry, line));
}

std::string rank_directory(const Environment& environment, const std::string& given) {
  if (given.starts_with('/')) return given;
  return concat(working_directory(environment), given.empty() ? "" : "/", given);
}

}  // namespace muster::cli
