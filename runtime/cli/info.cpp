#include "runtime/cli/info.hpp"

#include "runtime/cli/info_inventory.hpp"
#include "runtime/cli/output/wording.hpp"

namespace muster::cli {

int show_info(mca::Registry& registry, const InfoOptions& options) {
  if (options.json && options.parsable)
    throw usage_error("--json and --parsable exclude each other", "give one of them");
  auto found = inventory::take(registry, options.framework, options.component);
  // A bare `muster info` is an overview: of the parameters, it shows those that somebody has set.
  const bool is_overview =
      options.level == 0 && !options.all && !options.json && !options.parsable && options.framework.empty();
  for (auto& section : found.sections) {
    std::erase_if(section.parameters, [&](const inventory::ParameterRow& row) {
      return is_overview ? row.setting == nullptr
                         : options.level > 0 && row.declaration.parameter.level > options.level;
    });
  }
  if (options.json || options.parsable) {
    print(options.json ? inventory::as_json(found) : inventory::parsable(found));
  } else {
    print(inventory::for_people(found));
    if (is_overview) print("\nFor the parameters: muster info --param FRAMEWORK COMPONENT, --level N or --all\n");
  }
  return 0;
}

std::string parameter_reference(mca::Registry& registry) { return inventory::as_markdown(inventory::take(registry)); }

std::vector<std::string> parameter_names(mca::Registry& registry) {
  std::vector<std::string> names;
  for (const auto& section : inventory::take(registry).sections) {
    for (const auto& row : section.parameters) names.push_back(row.declaration.name());
  }
  return names;
}

}  // namespace muster::cli
