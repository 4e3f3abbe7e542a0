#include "framework/mca/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <muster/error.hpp>

#include "framework/mca/foreign.hpp"
#include "framework/mca/frameworks.hpp"
#include "framework/mca/open_mpi.hpp"
#include "framework/mca/parameter_file.hpp"
#include "framework/mca/values.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::mca {

namespace {

constexpr std::string_view own_variable_prefix = "MUSTER_MCA_";
constexpr std::string_view mpi_variable_prefix = "OMPI_MCA_";

std::string system_file(const Installation& installation) {
  return installation.configuration + "/muster-mca-params.conf";
}

std::string override_file(const Installation& installation) {
  return installation.configuration + "/muster-mca-params-override.conf";
}

bool lists_name(std::string_view list, std::string_view name) {
  return list.find(name) != std::string_view::npos && !is_option(name) &&
         std::ranges::count(split(list, ','), name) > 0;
}

/// Weakest first: the first of several wins, as in Open MPI's lists of files.
std::vector<std::string> tune_files_of(const Arguments& arguments) {
  std::vector<std::string> paths;
  for (const auto& given : arguments.tune_files) {
    const bool is_list = given.find(',') != std::string::npos && ::access(given.c_str(), F_OK) != 0;
    const auto listed = is_list ? split(given, ',') : std::vector{given};
    paths.insert(paths.begin(), listed.rbegin(), listed.rend());
  }
  return paths;
}

/// Daemons have another working directory, so they need the folders in full.
std::string absolute_folders(std::string_view path, const Environment& environment) {
  std::vector<std::string> folders;
  for (const auto& given : split(path, ':')) {
    if (given.empty()) continue;
    auto folder = expand_home(given, environment);
    std::array<char, PATH_MAX> here{};
    if (!folder.starts_with('/') && ::getcwd(here.data(), here.size()) != nullptr)
      folder = folder == "." ? here.data() : concat(here.data(), '/', folder);
    folders.push_back(std::move(folder));
  }
  return join(folders, ":");
}

}  // namespace

const char* source_name(Source source) {
  constexpr std::array names{"system file", "user file", "tune file", "environment", "command line", "override file"};
  return names.at(static_cast<std::size_t>(source));
}

std::string Setting::where() const {
  if (place.empty()) return concat("--mca ", name);
  return source == Source::environment ? place : concat(place, ": ", name);
}

std::string Setting::origin() const {
  return concat(source_name(source), place.empty() ? "" : concat(" (", place, ')'));
}

bool Setting::names(std::string_view prefix, const Parameter& parameter) const {
  return (name.starts_with(prefix) && std::string_view(name).substr(prefix.size()) == parameter.name) ||
         lists_name(parameter.synonyms, name) || lists_name(parameter.deprecated_synonyms, name);
}

Settings Settings::gather(const Arguments& arguments, const Environment& environment,
                          const Installation& installation) {
  Settings settings;
  settings.read_if_present(system_file(installation), Source::system_file, environment);
  if (const auto home = environment.get("HOME"))
    settings.read_if_present(*home + "/.muster/mca-params.conf", Source::user_file, environment);
  for (const auto& path : tune_files_of(arguments)) settings.read(path, Source::tune_file, environment);
  settings.read_variables(environment);
  for (const auto& option : arguments.options) {
    require_parameter_name(option.name);
    settings.add(option);
  }
  settings.read_if_present(override_file(installation), Source::override_file, environment);

  for (auto& setting : settings.settings_) {
    if (setting.name == component_path.name) setting.value = absolute_folders(setting.value, environment);
  }
  return settings;
}

Settings Settings::received(const std::vector<Setting>& sent, const Installation& installation) {
  Settings settings;
  settings.read_if_present(system_file(installation), Source::system_file, {});
  for (const auto& setting : sent) settings.add(setting);
  settings.read_if_present(override_file(installation), Source::override_file, {});
  return settings;
}

void Settings::borrow_file(const std::string& path) {
  if (::access(path.c_str(), F_OK) != 0) return;
  auto lines = read_lines(path, "parameter file", ParameterFile::size_limit);
  std::erase_if(lines, [](const TextLine& line) {
    return !is_for_open_mpi_launcher(trim(std::string_view(line.text).substr(0, line.text.find('='))));
  });
  auto next = std::ranges::lower_bound(settings_, Source::user_file, {}, &Setting::source);
  for (auto& entry : ParameterFile::parse(lines, path).parameters)
    next = 1 + settings_.insert(next, {std::move(entry.name), std::move(entry.value), Source::user_file,
                                       std::move(entry.place), true});
}

void Settings::add(Setting setting) {
  const auto after_its_source = std::ranges::upper_bound(settings_, setting.source, {}, &Setting::source);
  settings_.insert(after_its_source, std::move(setting));
}

const Setting* Settings::find(std::string_view prefix, const Parameter& parameter) const {
  const auto found = std::find_if(settings_.rbegin(), settings_.rend(),
                                  [&](const Setting& setting) { return setting.names(prefix, parameter); });
  return found == settings_.rend() ? nullptr : &*found;
}

std::vector<Setting> Settings::for_daemons() const {
  std::vector<Setting> chosen;
  for (const auto& setting : settings_) {
    const bool is_users = setting.source != Source::system_file && setting.source != Source::override_file;
    // Any other name may be the synonym of a parameter that only a daemon's component declares.
    const bool is_mpis = has_open_mpi_prefix(setting.name) && !is_for_open_mpi_launcher(setting.name);
    if (is_users && !is_mpis) chosen.push_back(setting);
  }
  return chosen;
}

Environment Settings::for_ranks() const {
  Environment listed = exports_;
  for (const auto& setting : settings_) {
    if (!has_own_prefix(setting.name) && !setting.is_borrowed())
      listed.entries.push_back(concat(mpi_variable_prefix, setting.name, '=', setting.value));
  }
  Environment variables;
  variables.overlay(listed);
  return variables;
}

void Settings::read(const std::string& path, Source source, const Environment& environment) {
  const char* kind = source == Source::tune_file ? "tune file" : "parameter file";
  auto file = ParameterFile::parse(read_lines(path, kind, ParameterFile::size_limit), path);
  for (auto& entry : file.parameters) {
    // The environment is the stronger source for MPI's parameters too.
    if (source < Source::environment && !has_own_prefix(entry.name))
      entry.value = environment.get(concat(mpi_variable_prefix, entry.name)).value_or(entry.value);
    add({std::move(entry.name), std::move(entry.value), source, std::move(entry.place)});
  }
  for (const auto& entry : file.exports) {
    if (!export_variable(entry.name, environment, exports_))
      warnings_.push_back(concat(entry.place, ": -x names ", in_quotes(entry.name), ", which is not set"));
  }
}

void Settings::read_if_present(const std::string& path, Source source, const Environment& environment) {
  if (::access(path.c_str(), F_OK) == 0) read(path, source, environment);
}

void Settings::read_variables(const Environment& environment) {
  const auto read_as = [&](const auto& parameter_in) {
    for (const std::string_view entry : environment.entries) {
      const auto variable = Environment::name_of(entry);
      const std::string_view name = parameter_in(variable);
      if (variable != entry && !name.empty())
        add({std::string(name), std::string(entry.substr(variable.size() + 1)), Source::environment,
             std::string(variable)});
    }
  };
  // Muster's own come last, and so win.
  for (Setting& setting : settings_of_hydra(environment, warnings_)) add(std::move(setting));
  read_as([&](std::string_view variable) { return launcher_parameter_in(variable, environment); });
  read_as([](std::string_view variable) {
    return variable.starts_with(own_variable_prefix) ? variable.substr(own_variable_prefix.size()) : "";
  });
}

bool export_variable(const std::string& request, const Environment& own, Environment& exports) {
  if (request.find('=') != std::string::npos) {
    exports.entries.push_back(request);
  } else if (request.ends_with('*')) {
    const auto prefix = std::string_view(request).substr(0, request.size() - 1);
    for (const auto& entry : own.entries) {
      if (entry.starts_with(prefix)) exports.entries.push_back(entry);
    }
  } else if (const auto value = own.get(request)) {
    exports.entries.push_back(concat(request, '=', *value));
  } else {
    return false;
  }
  return true;
}

}  // namespace muster::mca
