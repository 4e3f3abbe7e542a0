#include "framework/mca/wanted.hpp"

#include <algorithm>
#include <muster/grpcomm.hpp>
#include <muster/odls.hpp>
#include <muster/plm.hpp>
#include <muster/ras.hpp>
#include <muster/rmaps.hpp>
#include <muster/transport.hpp>

#include "framework/mca/declarations.hpp"
#include "framework/mca/foreign.hpp"
#include "framework/mca/frameworks.hpp"
#include "framework/mca/guard.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::mca {

namespace {

Reach reach_of(std::string_view framework) {
  if (framework == Ras::framework || framework == Plm::framework) return Reach::startup;
  if (framework == Rmaps::framework) return Reach::head;
  return framework == JobHook::framework ? Reach::hooks : Reach::hosts;
}

/// Null if no setting asks for the component. A value that equals the default does not, nor does a priority that is not
/// raised.
const Setting* strongest_setting_for(Registry& registry, Module& module) {
  const Settings& settings = registry.settings();
  const auto has_its_prefix = [&](const Setting& setting) { return setting.name.starts_with(module.prefix()); };
  if (!module.is_loaded() && std::ranges::none_of(settings.all(), has_its_prefix)) return nullptr;
  if (module.load() == nullptr) return nullptr;
  const ComponentInfo& info = module.load()->info;
  const Setting* strongest = settings.find(module.prefix(), priority_parameter);
  if (strongest != nullptr && parse_integer(strongest->value) <= info.priority) strongest = nullptr;
  for (const Parameter& parameter : info.parameters) {
    const Setting* setting = settings.find(module.prefix(), parameter);
    if (setting == nullptr || setting->value == parameter.default_value) continue;
    if (strongest == nullptr || setting->source >= strongest->source) strongest = setting;
  }
  return strongest;
}

/// Files and profiles tune alternatives side by side, such as plm_ssh and plm_slurm, so it is no cause for a warning
/// that one of them is not chosen. For odls and job hooks it is, since they change what the ranks run in.
Wanted wanted_by(const Setting& setting, const Module& module) {
  const std::string& framework = module.framework();
  const bool is_for_this_run =
      setting.source >= Source::tune_file && setting.source <= Source::command_line && !setting.is_borrowed();
  const bool is_deliberate = module.is_built_in() ? setting.source == Source::command_line : is_for_this_run;
  const bool shapes_ranks = framework == Odls::framework || framework == JobHook::framework;
  const bool takes_turns = framework == Transport::framework || framework == Grpcomm::framework;
  return {.framework = framework,
          .name = module.name(),
          .setting = setting.where(),
          .is_plugin = !module.is_built_in(),
          .minds_losing = shapes_ranks || (is_deliberate && !takes_turns),
          .minds_declining = is_deliberate};
}

/// Whoever lists two odls plugins expects them to stack. A built-in one in the list is a fallback.
std::optional<Wanted> wanted_by_list(const Settings& settings, const Module& module) {
  if (module.framework() != Odls::framework || module.is_built_in()) return std::nullopt;
  const Selection selection = selection_of(settings, module.framework());
  if (selection.excludes || selection.names.size() < 2 || !selection.includes(module.name())) return std::nullopt;
  return Wanted{module.framework(), module.name(), settings.find(module.framework(), selection_parameter)->where(),
                true, true};
}

std::string why_missing(Module* module, const Wanted& wanted) {
  const auto install = concat("install it there, or add its folder to ", component_path.name);
  if (module == nullptr) return concat("it is not installed; ", install);
  if (module->load() == nullptr) return concat(module->failure(), "; mend ", module->file());
  return wanted.is_plugin && module->is_built_in() ? concat("the built-in one is used in its place; ", install) : "";
}

std::string why_not_chosen(Registry& registry, const Module& module, const Wanted& wanted) {
  Eligibility eligibility{};
  // A selection that cannot be met is reported by the code that needs the component.
  if (guard({}, [&] { eligibility = registry.eligibility_of(module); })) return {};
  if (eligibility.state == Eligibility::State::declined && wanted.minds_declining)
    return concat("it declines: ", eligibility.reason);
  if (eligibility.state != Eligibility::State::outranked) return {};
  return concat(in_quotes(eligibility.reason), " outranks it, and only one serves; choose with --mca ",
                wanted.framework, " NAME",
                wanted.framework == Odls::framework ? ", or write them as job hooks, which stack" : "");
}

/// Whether the setting's name is that of a component's parameter, in a framework that works for each job.
bool is_for_component_of_job(const Setting& setting) {
  const std::string framework(prefix_of(setting.name));
  return find_framework(framework) != nullptr && reach_of(framework) != Reach::startup && setting.name != framework &&
         !setting.name.starts_with(framework + "_base_") && !setting.is_borrowed() &&
         find_foreign(setting.name) == nullptr;
}

}  // namespace

std::vector<Wanted> wanted_components(Registry& registry, Reach reach) {
  std::vector<Wanted> all;
  if (registry.settings().all().empty()) return all;
  for (const std::string& framework : registry.catalog().frameworks()) {
    if (reach_of(framework) != reach) continue;
    for (Module* module : registry.catalog().of(framework)) {
      const Setting* setting = strongest_setting_for(registry, *module);
      auto wanted = setting != nullptr ? wanted_by(*setting, *module) : wanted_by_list(registry.settings(), *module);
      if (wanted && (wanted->is_plugin || wanted->minds_losing)) all.push_back(std::move(*wanted));
    }
  }
  return all;
}

std::string why_unused(Registry& registry, const Wanted& wanted) {
  if (!selection_of(registry.settings(), wanted.framework).includes(wanted.name)) {
    if (!wanted.minds_losing) return {};
    const Setting& selection = *registry.settings().find(wanted.framework, selection_parameter);
    return concat("it is excluded, since ", wanted.framework, " is ", in_quotes(selection.value), ", from the ",
                  selection.origin(), "; include it there");
  }
  Module* module = registry.catalog().find(wanted.framework, wanted.name);
  if (auto why = why_missing(module, wanted); !why.empty()) return why;
  const FrameworkInfo* framework = find_framework(wanted.framework);
  const bool can_lose = framework != nullptr && framework->takes_first;
  return can_lose && wanted.minds_losing ? why_not_chosen(registry, *module, wanted) : "";
}

std::string unused_warning(const Wanted& wanted, std::string_view place, std::string_view why) {
  return concat("the ", wanted.framework, " component ", in_quotes(wanted.name), " is not used",
                place.empty() ? "" : " on ", place, ", despite ", wanted.setting, ": ", why);
}

std::vector<std::string> unused_on_head(Registry& registry, Reach reach) {
  std::vector<std::string> warnings;
  for (const Wanted& wanted : wanted_components(registry, reach)) {
    if (const auto why = why_unused(registry, wanted); !why.empty())
      warnings.push_back(unused_warning(wanted, {}, why));
  }
  return warnings;
}

std::vector<std::string> unknown_to_head(Catalog& catalog, const std::vector<Setting>& settings) {
  std::vector<std::string> warnings;
  for (const Setting& setting : settings) {
    const auto declares_it = [&](Module* module) {
      return std::ranges::any_of(declarations_of(*module),
                                 [&](const Declaration& one) { return setting.names(one.prefix, one.parameter); });
    };
    if (!is_for_component_of_job(setting) || std::ranges::any_of(catalog.of(prefix_of(setting.name)), declares_it))
      continue;
    warnings.push_back(concat(setting.where(), " has no effect, since the DVM has no component with that parameter; ",
                              "start the DVM again after installing one"));
  }
  return warnings;
}

void warn_of_left_out(Registry& registry) {
  Log& log = registry.log("runtime");
  registry.catalog().warn_of_unusable(log);
  for (const std::string& warning : unused_on_head(registry, Reach::startup)) log.warn(warning);
}

}  // namespace muster::mca
