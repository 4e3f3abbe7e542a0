#include "runtime/cli/options/foreign_options.hpp"

#include "framework/mca/foreign.hpp"
#include "framework/mca/values.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/options/declarations.hpp"
#include "runtime/cli/options/other_launchers.hpp"
#include "runtime/parameters/all.hpp"
#include "runtime/parsing/binding_cycle.hpp"
#include "runtime/parsing/policy.hpp"

namespace muster::cli {

namespace {

using Treatment = mca::Foreign::Treatment;

/// What one setting says of the placement.
struct ForeignPlacement {
  const mca::Setting* setting;
  parsing::PlacementOptions options;

  bool is_typed() const { return setting->source >= mca::Source::command_line; }
};

/// The settings that stand for options, each name once and the weakest first.
std::vector<const mca::Setting*> settings_for_options(const mca::Settings& settings) {
  std::vector<const mca::Setting*> chosen;
  for (const mca::Setting& setting : settings.all()) {
    const mca::Foreign* foreign = mca::find_foreign(setting.name);
    if (foreign == nullptr || foreign->treatment != Treatment::option) continue;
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

parsing::PlacementOptions apply_as_option(const mca::Setting& setting, CommandLine& line,
                                          std::vector<std::string>& exports, mca::Registry& registry) {
  const auto form = split(mca::find_foreign(setting.name)->text, ' ');
  const Option* option = find_option(form[0].substr(form[0].find_first_not_of("!-")), in(line.verb));
  if (option == nullptr && line.verb == Verb::start && setting.source == mca::Source::command_line)
    registry.log("runtime").warn(setting.name, " has no effect on the daemons; give it to each job");
  const bool adds_up = form[0] == "-x" || form[0] == "--runtime-options";
  if (option == nullptr || (line.typed_options.contains(option) && !adds_up)) return {};
  ProgramLine program;
  for (const std::string& value : values_for(setting, form, registry.settings()))
    option->apply({line, program, value, ""});
  exports.insert(exports.end(), program.exports.begin(), program.exports.end());
  return program.placement;
}

/// Applies the settings and the dialect's defaults to the line. What the settings say of the placement is returned
/// instead, with the strongest setting first.
std::vector<ForeignPlacement> apply_settings(CommandLine& line, mca::Registry& registry) {
  const auto typed_outlives = line.outlives_statuses;
  const Duration typed_timeout = line.timeout;
  std::vector<ForeignPlacement> placements;
  std::vector<std::string> exports;
  for (const mca::Setting* setting : settings_for_options(registry.settings())) {
    try {
      placements.insert(placements.begin(), {setting, apply_as_option(*setting, line, exports, registry)});
    } catch (const Error& error) {
      // A setting that was meant for another launcher only warns, since that launcher takes more values.
      if (!setting->is_borrowed()) throw error.at(setting->where());
      registry.log("runtime").warn(setting->where(), ": ignored, since ", error.cause());
    }
  }
  // Each line of a batch adds these variables by itself.
  if (line.verb != Verb::batch) line.exports.insert(line.exports.begin(), exports.begin(), exports.end());
  if (typed_timeout > Duration::zero()) line.timeout = typed_timeout;

  const Dialect& dialect = dialect_of(registry.parameters());
  line.job.streams.line_buffered = line.job.streams.line_buffered || dialect.line_buffered;
  line.job.outlives_statuses = typed_outlives.value_or(line.outlives_statuses.value_or(dialect.outlives_statuses));
  line.style.tag_gap = dialect.tag_gap;
  return placements;
}

/// Whether -N can go with this mapping.
bool leaves_counts_open(const std::string& map_by) {
  const std::string word = parsing::full_map_word(map_by);
  return word.empty() || word == "slot" || word == "node" || parsing::is_object_count(word);
}

bool has_width(const parsing::PlacementOptions& options) {
  return options.cpus_per_rank > 0 || lower_case(options.map_by).find("pe=") != std::string::npos;
}

bool chooses_cpus(const parsing::PlacementOptions& options) {
  return options.names_rankfile() || has_width(options) || !options.cpu_list.empty() ||
         lower_case(options.map_by).find("pe-list=") != std::string::npos;
}

void drop_contradictions(ForeignPlacement& foreign, const CommandLine& line, const mca::Settings& settings) {
  const auto if_stronger = [&](const Parameter& parameter) {
    const mca::Setting* setting = settings.find("", parameter);
    return setting != nullptr && setting->source >= foreign.setting->source ? setting->value : "";
  };
  parsing::PlacementOptions own = line.programs.front().placement;
  if (own.map_by.empty()) own.map_by = if_stronger(parameter::mapping_policy);
  parsing::PlacementOptions& options = foreign.options;
  if (own.names_rankfile() || !own.map_by.empty() || (own.per_host > 0 && !leaves_counts_open(options.map_by)))
    options.map_by.clear();
  if (own.names_rankfile() || !leaves_counts_open(own.map_by)) options.per_host = 0;
  if (chooses_cpus(own) || !own.map_by.empty() || own.per_host > 0) options.rankfile.clear();
  if (own.names_rankfile() || has_width(own)) options.cpus_per_rank = 0;
  if (own.names_rankfile()) options.cpu_list.clear();
  const bool undoes_cpus =
      (options.binds_in_cycle || options.bind_to == "none") &&
      (chooses_cpus(own) || std::ranges::any_of(line.programs, chooses_cpus, &ProgramLine::placement));
  if (undoes_cpus || !if_stronger(parameter::binding_policy).empty()) options.bind_to.clear();
}

void merge_placement(ForeignPlacement foreign, bool may_name_hosts, CommandLine& line, const mca::Settings& settings) {
  parsing::PlacementOptions& own = line.programs.front().placement;
  if (!foreign.is_typed()) drop_contradictions(foreign, line, settings);
  // The option -N overrides the default mapping. A setting that stands for -N does not, if the two can be combined.
  const mca::Setting* mapping = settings.find("", parameter::mapping_policy);
  if (foreign.options.per_host > 0 && own.per_host == 0 && mapping != nullptr && leaves_counts_open(mapping->value))
    foreign.options.map_by = mapping->value;
  if (!may_name_hosts || std::ranges::any_of(line.programs, &ProgramLine::names_hosts)) {
    foreign.options.hosts.clear();
    foreign.options.hostfiles.clear();
  }
  own = parsing::with_fallback(std::move(own), foreign.options);
}

/// Clears the settings that each line of a batch merges with its own options later. As options of the whole batch they
/// would count as typed.
void leave_to_lines(parsing::PlacementOptions& options) {
  options.count = options.per_host = options.cpus_per_rank = 0;
  options.per_host_wraps = options.binds_in_cycle = false;
  options.map_by = options.rank_by = options.bind_to = "";
}

}  // namespace

void add_foreign_options(CommandLine& line, mca::Registry& registry) {
  const mca::Settings& settings = registry.settings();
  // A default list of hosts is for starting daemons, and not for a job on a DVM.
  const bool starts_daemons = line.verb == Verb::start || !line.uses_dvm();
  const bool lacks_hosts = starts_daemons && settings.find("", parameter::default_hostfile) == nullptr;
  for (ForeignPlacement& foreign : apply_settings(line, registry)) {
    if (line.verb == Verb::batch) leave_to_lines(foreign.options);
    merge_placement(foreign, lacks_hosts || foreign.is_typed(), line, settings);
  }
  if (line.verb == Verb::batch && !starts_daemons && line.programs.front().names_hosts())
    throw usage_error("a batch on a DVM uses that DVM's hosts", "give the parameter on the lines that need it");
}

void add_foreign_options(CommandLine& line, mca::Registry& registry, const CommandLine& batch) {
  const auto placements = apply_settings(line, registry);
  for (const ForeignPlacement& foreign : placements) {
    const auto times_in = [&](const CommandLine& one) {
      return std::ranges::count(one.parameters.options, foreign.setting->name, &mca::Setting::name);
    };
    if (foreign.is_typed()) merge_placement(foreign, times_in(line) > times_in(batch), line, registry.settings());
  }
  for (ProgramLine& program : line.programs) {
    parsing::PlacementOptions& placement = program.placement;
    const bool has_size = placement.count > 0 || placement.per_host > 0 || program.names_hosts() ||
                          !placement.map_by.empty() || !placement.rankfile.empty();
    if (!has_size) placement.count = 1;
  }
  for (const ForeignPlacement& foreign : placements) {
    if (!foreign.is_typed()) merge_placement(foreign, false, line, registry.settings());
  }
}

}  // namespace muster::cli
