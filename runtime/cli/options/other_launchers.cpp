#include "runtime/cli/options/other_launchers.hpp"

#include "framework/mca/foreign.hpp"
#include "framework/mca/values.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/options/declarations.hpp"
#include "runtime/cli/options/lacking_options.hpp"
#include "runtime/parameters/all.hpp"

namespace muster::cli {

namespace {

using Fate = mca::Foreign::Fate;

const Dialect* dialect_of_link(std::string_view name) {
  const auto* found =
      std::ranges::find_if(dialects, [name](auto& one) { return std::ranges::count(one.links, name) > 0; });
  return found != dialects.end() && !name.empty() ? found : nullptr;
}

/// The settings that stand for options, each name once and the weakest first.
std::vector<const mca::Setting*> settings_for_options(const mca::Settings& settings) {
  std::vector<const mca::Setting*> chosen;
  for (const mca::Setting& setting : settings.all()) {
    const mca::Foreign* foreign = mca::find_foreign(setting.name);
    if (foreign == nullptr || foreign->fate != Fate::option) continue;
    std::erase_if(chosen, [&](const mca::Setting* weaker) { return weaker->name == setting.name; });
    chosen.push_back(&setting);
  }
  return chosen;
}

/// The values with which the option is given: none, one, or for a list of variables several.
std::vector<std::string> values_for(const mca::Setting& setting, const std::vector<std::string>& form,
                                    const mca::Settings& settings) {
  std::string value = form.size() > 1 ? form[1] : "";
  if (!value.ends_with('%'))
    return mca::parse_boolean(setting.value) != form[0].starts_with('!') ? std::vector{value}
                                                                         : std::vector<std::string>();
  if (setting.value.empty() || (setting.value == "0" && form[0] != "--cpu-list" && value == "%")) return {};
  if (setting.name == "mca_base_env_list") {
    const mca::Setting* delimiter = settings.find("", {.name = "mca_base_env_list_delimiter"});
    auto items = split(setting.value, delimiter != nullptr && !delimiter->value.empty() ? delimiter->value[0] : ';');
    std::erase(items, "");
    return items;
  }
  if (const auto at = value.find('@'); at != std::string::npos) value.replace(at, 1, setting.name);
  return {value.replace(value.size() - 1, 1, setting.value)};
}

void give_option(const mca::Setting& setting, CommandLine& line, ProgramLine& defaults, const mca::Settings& settings) {
  const auto form = split(mca::find_foreign(setting.name)->text, ' ');
  const Option* option = find_option(form[0].substr(form[0].find_first_not_of("!-")), in(line.verb));
  if (option == nullptr || (line.given.contains(option) && form[0] != "-x")) return;
  for (const std::string& value : values_for(setting, form, settings)) option->apply({line, defaults, value, ""});
}

std::string as_code(std::string_view names, bool are_options) {
  auto words = split(names, ' ');
  for (std::string& word : words) word = concat('`', are_options ? dashed(word) : word, '`');
  return muster::join(words, ", ");
}

std::string meaning_of(const mca::Foreign& foreign) {
  std::string text(foreign.text);
  if (foreign.fate == Fate::needless) return text.empty() ? "Needless" : "If true, " + text;
  if (foreign.fate == Fate::lacking) return "Lacking: " + text;
  if (text.starts_with('!')) return concat("If false, `", text.substr(1), '`');
  if (text.ends_with('%')) text.replace(text.size() - 1, 1, "VALUE");
  if (const auto at = text.find('@'); at != std::string::npos) text.replace(at, 1, "NAME");
  return concat('`', text, '`');
}

}  // namespace

bool is_launcher_name(std::string_view name) {
  return name.starts_with("mpiexec") || name.starts_with("mpirun") || dialect_of_link(name) != nullptr;
}

void note_launcher_name(CommandLine& line, std::string name) {
  if (const Dialect* dialect = dialect_of_link(name)) {
    auto& options = line.parameters.options;
    options.insert(options.begin(), {parameter::dialect.name, std::string(dialect->name)});
  }
  line.launcher_name = std::move(name);
}

mca::Settings gather_settings(const mca::Request& request, const Environment& environment) {
  auto settings = mca::Settings::gather(request, environment, Installation::of_this_program());
  const mca::Setting* chosen = settings.find("", parameter::dialect);
  const auto home = environment.get("HOME");
  if (chosen == nullptr || !home) return settings;
  for (const std::string_view file : dialect_named(lower_case(chosen->value)).parameter_files) {
    if (!file.empty()) settings.borrow_file(concat(*home, '/', file));
  }
  return settings;
}

const Dialect& dialect_of(const Parameters& parameters) { return dialect_named(parameters.string(parameter::dialect)); }

void add_foreign_options(CommandLine& line, mca::Registry& registry, bool starts_daemons) {
  ProgramLine defaults;
  for (const mca::Setting* setting : settings_for_options(registry.settings())) {
    try {
      give_option(*setting, line, defaults, registry.settings());
    } catch (const Error& error) {
      // A login may have it for the other launcher, which takes more values.
      if (!setting->is_borrowed()) throw error.at(setting->where());
      registry.log("runtime").warn(setting->where(), ": ignored, since ", error.cause());
    }
  }
  const bool has_default_hosts = registry.settings().find("", parameter::default_hostfile) != nullptr;
  if (!starts_daemons || has_default_hosts || std::ranges::any_of(line.programs, &ProgramLine::names_hosts)) {
    defaults.placement.hosts.clear();
    defaults.placement.hostfiles.clear();
  }
  // Where both Hydra's variable and Intel's name a file, it is likely the same.
  if (defaults.placement.hostfiles.size() > 1) defaults.placement.hostfiles.resize(1);
  placement::Options& first = line.programs.front().placement;
  first = placement::inheriting(std::move(first), defaults.placement);
  line.exports.insert(line.exports.begin(), defaults.exports.begin(), defaults.exports.end());

  const Dialect& dialect = dialect_of(registry.parameters());
  line.job.streams.line_buffered = line.job.streams.line_buffered || dialect.line_buffered;
  line.job.outlives_statuses = line.outlives_statuses.value_or(dialect.outlives_statuses);
}

std::string version_text(const CommandLine& line, const Dialect& dialect) {
  const bool stands_in =
      &dialect != dialects.data() || line.launcher_name.starts_with("mpirun") || line.launcher_name == "mpiexec";
  return concat("Muster ", version(), '\n', stands_in ? concat("This version takes ", dialect.likeness, ".\n") : "");
}

std::string launcher_reference() {
  std::string text =
      "# Other launchers' options and settings\n\n<!-- Generated from the declarations by `make manuals`. -->\n\n"
      "[Commands](commands.md) has the options that Muster takes, and the [parameter "
      "reference](parameter-reference.md) "
      "its synonyms.\n[Coming from another launcher](migrating.md) tells how the rest is treated.\n\n"
      "## Options that are refused\n\n| Options | Instead |\n|---|---|\n";
  for (const auto& [names, advice] : lacking_options())
    text += concat("| ", as_code(names, true), " | ", advice, " |\n");
  text +=
      "\n## Parameters and variables\n\nThe first row that has a name counts.\n\n| Names | In Muster |\n|---|---|\n";
  for (const mca::Foreign& foreign : mca::foreign_settings())
    text += concat("| ", as_code(foreign.names, false), " | ", meaning_of(foreign), " |\n");
  return text;
}

}  // namespace muster::cli
