#include "runtime/cli/info/inventory.hpp"

#include <algorithm>
#include <array>
#include <muster/grpcomm.hpp>
#include <muster/pmi.hpp>

#include "framework/mca/frameworks.hpp"
#include "framework/mca/values.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/options/component_options.hpp"
#include "runtime/parameters/all.hpp"

namespace muster::cli::inventory {

namespace {

constexpr const char* whole_framework = "base";

bool means_all(const std::string& word) { return word.empty() || word == "all"; }

void require_among(const std::string& word, const std::vector<std::string>& known, const std::string& kind) {
  if (means_all(word) || std::ranges::count(known, word) > 0) return;
  throw usage_error(concat("there is no ", kind, ' ', in_quotes(word)),
                    did_you_mean(word, known, concat("give all, or one of ", join(known, ", "))));
}

/// Numbers and words in their plain spelling; what has a unit stays as it was written.
std::string plain_value(const Parameter& parameter, const std::string& text) {
  if (parameter.type == Parameter::Type::integer) return concat(mca::parse_integer(text));
  if (parameter.type == Parameter::Type::boolean) return mca::parse_boolean(text) ? "true" : "false";
  return parameter.type == Parameter::Type::enumeration ? mca::parse_choice(parameter, text) : text;
}

ParameterRow parameter_row(const mca::Settings& settings, const mca::Declaration& declaration, std::string component) {
  const auto* setting = settings.find(declaration.prefix, declaration.parameter);
  return {declaration, std::move(component),
          plain_value(declaration.parameter, setting != nullptr ? setting->value : declaration.default_value), setting,
          options_for(declaration)};
}

/// A grpcomm component answers for each operation, so a few typical ones stand for them all.
Refusal sample_collectives(const std::string& /*name*/, Component& component) {
  constexpr std::array kinds{std::pair{Collective::allgather, "an allgather"},
                             std::pair{Collective::barrier, "a barrier"},
                             std::pair{Collective::broadcast, "a broadcast"}};
  for (const auto& [kind, name] : kinds) {
    for (const std::uint32_t size : {2, 3, 4, 16, 100, 1024}) {
      if (const auto refusal = static_cast<Grpcomm&>(component).declines(kind, size))
        return concat("declines ", name, " among ", size, ": ", *refusal);
    }
  }
  return std::nullopt;
}

/// `leader` is the first available component, or null if this one is the first.
void explain_available(ComponentRow& row, const mca::FrameworkInfo& framework, const ComponentRow* leader) {
  const std::string_view name = framework.name;
  const bool all_serve = name == Pmi::framework || name == mca::JobHook::framework;
  if (framework.takes_first) row.state = leader == nullptr ? "selected" : "outranked";
  std::string order = "highest priority";
  if (all_serve) {
    row.state = "selected";
    order = framework.choice;
  } else if (leader != nullptr) {
    order = concat(leader->priority > row.priority ? "lower priority than " : "same priority, and by name after ",
                   leader->module->name());
  }
  row.reason = row.reason.empty() ? order : concat(order, "; ", row.reason);
}

Section framework_section(mca::Registry& registry, const mca::FrameworkInfo& framework) {
  Section section{framework.name, concat(framework.job, "; ", framework.choice), true};
  const bool is_grpcomm = section.name == Grpcomm::framework;
  const auto eligibilities = registry.assess_all(section.name, is_grpcomm ? sample_collectives : nullptr);
  section.components.reserve(eligibilities.size());
  const ComponentRow* leader = nullptr;
  for (const auto& eligibility : eligibilities) {
    constexpr std::array states{"available", "excluded", "declined", "failed"};
    auto& row = section.components.emplace_back(
        ComponentRow{eligibility.module, eligibility.module->load(), eligibility.priority,
                     states.at(static_cast<std::size_t>(eligibility.state)), eligibility.reason});
    if (eligibility.state == mca::Eligibility::State::available) {
      explain_available(row, framework, leader);
      if (leader == nullptr) leader = &row;
    }
  }
  return section;
}

/// A third party's framework is known only through its components. Files that are named for no framework end up here
/// too.
Section third_party_section(mca::Registry& registry, const std::string& name) {
  const auto modules = registry.catalog().of(name);
  const auto loaded = std::ranges::find_if(modules, [](mca::Module* module) { return module->load() != nullptr; });
  if (loaded == modules.end()) return framework_section(registry, {name.c_str(), 0, "no such framework", "never used"});
  Section section =
      framework_section(registry, {name.c_str(), 0, (*loaded)->framework_summary(), "a third party's, by priority"});
  for (const auto& declaration : mca::framework_declarations(name))
    section.parameters.push_back(parameter_row(registry.settings(), declaration, whole_framework));
  return section;
}

Section bare_section(mca::Registry& registry, const std::string& name) {
  if (const auto* framework = mca::find_framework(name)) return framework_section(registry, *framework);
  Section section = third_party_section(registry, name);
  if (name != "mca" && name != "runtime") return section;
  return {name, name == "mca" ? "finding components" : "the head and the daemons", false, section.components};
}

Section section_of(mca::Registry& registry, const std::string& name) {
  Section section = bare_section(registry, name);
  for (const auto& declaration : mca::base_declarations(parameter::all)) {
    if (mca::prefix_of(declaration.name()) == name)
      section.parameters.push_back(parameter_row(registry.settings(), declaration, whole_framework));
  }
  for (auto* module : registry.catalog().of(name)) {
    for (const auto& declaration : mca::declarations_of(*module))
      section.parameters.push_back(parameter_row(registry.settings(), declaration, module->name()));
  }
  return section;
}

void narrow(std::vector<Section>& sections, const std::string& component) {
  std::vector<std::string> known{whole_framework};
  for (const auto& section : sections) {
    for (const auto& row : section.components) known.push_back(row.module->name());
  }
  require_among(component, known, sections.size() == 1 ? concat(sections[0].name, " component") : "component");
  for (auto& section : sections) {
    std::erase_if(section.components, [&](const ComponentRow& row) { return row.module->name() != component; });
    std::erase_if(section.parameters, [&](const ParameterRow& row) { return row.component != component; });
  }
  std::erase_if(sections, [](const Section& one) { return one.components.empty() && one.parameters.empty(); });
}

}  // namespace

Inventory take(mca::Registry& registry, const std::string& framework, const std::string& component) {
  auto names = registry.catalog().frameworks();
  for (const char* group : {"runtime", "mca"}) {
    std::erase(names, group);
    names.emplace_back(group);
  }
  require_among(framework, names, "framework");
  Inventory inventory{registry.catalog()};
  for (const auto& name : names) {
    if (means_all(framework) || name == framework) inventory.sections.push_back(section_of(registry, name));
  }
  if (!means_all(component)) narrow(inventory.sections, component);
  return inventory;
}

}  // namespace muster::cli::inventory
