// Turns other launchers' parameters and variables into the options that they stand for.
#pragma once

#include "framework/mca/registry.hpp"
#include "runtime/cli/options/command_line.hpp"

namespace muster::cli {

/// Also adds the dialect's defaults. A parameter on the command line counts as its option would, unless the option is
/// given too. A setting from anywhere else is dropped where it would contradict the line.
void add_foreign_options(CommandLine& line, mca::Registry& registry);
/// The same for a line of that batch, which then has one rank unless something gives it a size.
void add_foreign_options(CommandLine& line, mca::Registry& registry, const CommandLine& batch);

}  // namespace muster::cli
