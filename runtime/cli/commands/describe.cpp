// `muster describe TOPIC`, for the build and for completion. It is not for users, and may change.
#include "framework/mca/frameworks.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/commands/commands.hpp"
#include "runtime/cli/dvm/directory.hpp"
#include "runtime/cli/info/inventory.hpp"
#include "runtime/cli/options/manual.hpp"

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

}  // namespace

std::string describe(daemon::System& system, const std::string& topic, const std::string& detail) {
  mca::Registry& registry = system.registry();
  if (topic == "man") return man_page();
  if (topic == "commands") return command_reference();
  if (topic == "completion") return bash_completion();
  if (topic == "parameters") return inventory::as_markdown(inventory::take(registry));
  if (topic == "parameter-names") return one_a_line(parameter_names(registry));
  if (topic == "frameworks") return one_a_line(mca::framework_names());
  if (topic == "components") return one_a_line(component_names(registry.catalog(), detail));
  if (topic == "dvms") return one_a_line(DvmDirectory(registry.services().environment).running());
  throw usage_error("there is no topic " + in_quotes(topic));
}

}  // namespace muster::cli
