// `muster info`.
#include "runtime/cli/commands/commands.hpp"
#include "runtime/cli/info/inventory.hpp"
#include "runtime/cli/output/console.hpp"

namespace muster::cli {

int show_info(daemon::System& system, const CommandLine& line) {
  const InfoOptions& options = line.info;
  if (options.framework.empty()) system.registry().catalog().load_unproven();
  auto found = inventory::take(system.registry(), options.framework, options.component);
  // A bare `muster info` is an overview: of the parameters, it shows those that somebody has set.
  const bool is_overview =
      options.level == 0 && !options.all && !line.json && !options.parsable && options.framework.empty();
  for (auto& section : found.sections) {
    std::erase_if(section.parameters, [&](const inventory::ParameterRow& row) {
      return is_overview ? row.setting == nullptr
                         : options.level > 0 && row.declaration.parameter.level > options.level;
    });
  }
  if (line.json || options.parsable) {
    print(line.json ? inventory::as_json(found) : inventory::parsable(found));
  } else {
    print(inventory::for_people(found));
    if (is_overview) print("\nFor the parameters: muster info --param FRAMEWORK COMPONENT, --level N or --all\n");
  }
  return 0;
}

}  // namespace muster::cli
