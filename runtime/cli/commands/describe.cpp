// `muster describe TOPIC`, for the build and for completion. It is not for users, and may change.
#include "framework/mca/frameworks.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/commands/commands.hpp"
#include "runtime/cli/dvm/directory.hpp"
#include "runtime/cli/info/inventory.hpp"
#include "runtime/cli/options/manual.hpp"
#include "runtime/cli/options/other_launchers.hpp"

namespace muster::cli {

namespace {

std::string one_a_line(const std::vector<std::string>& names) { return names.empty() ? "" : join(names, "\n") + '\n'; }

std::vector<std::string> component_names(mca::Catalog& catalog, const std::string& framework) {
  std::vector<std::string> names;
  for (const mca::Module* module : catalog.of(framework)) names.push_back(module->name());
  return names;
}

std::vector<std::string> parameter_names(mca::Registry& registry) {
  std::vector<std::string> names;
  for (const auto& section : inventory::take(registry).sections) {
    for (const auto& row : section.parameters) names.push_back(row.declaration.name());
  }
  return names;
}

std::vector<std::string> added_options(mca::Catalog& catalog, const std::string& command) {
  std::vector<std::string> names;
  const VerbInfo* verb = find_verb(command);
  if (verb == nullptr || (ComponentOption::places & in(verb->verb)) == 0) return names;
  for (const ComponentOption& option : options_of(catalog)) names.push_back(dashed(option.name));
  return names;
}

std::string operand_of_added(mca::Catalog& catalog, const std::string& name) {
  const auto options = options_of(catalog);
  const auto found = std::ranges::find(options, name, &ComponentOption::name);
  return found != options.end() ? found->operand + '\n' : "";
}

}  // namespace

std::string describe(daemon::System& system, const std::string& topic, const std::string& detail) {
  mca::Registry& registry = system.registry();
  if (topic == "man") return man_page(options_of(registry.catalog()));
  if (topic == "commands") return command_reference(options_of(registry.catalog()));
  if (topic == "launchers") return launcher_reference();
  if (topic == "completion") return bash_completion();
  if (topic == "parameters") return inventory::as_markdown(inventory::take(registry));
  if (topic == "parameter-names") return one_a_line(parameter_names(registry));
  if (topic == "frameworks") return one_a_line(mca::framework_names());
  if (topic == "components") return one_a_line(component_names(registry.catalog(), detail));
  if (topic == "options") return one_a_line(added_options(registry.catalog(), detail));
  if (topic == "operand") return operand_of_added(registry.catalog(), detail);
  if (topic == "dvms") return one_a_line(DvmDirectory(registry).running());
  throw usage_error("there is no topic " + in_quotes(topic));
}

}  // namespace muster::cli
