// What a command line takes from other launchers: their names, dialects, parameters and variables.
#pragma once

#include "framework/mca/registry.hpp"
#include "runtime/cli/options/command_line.hpp"
#include "runtime/parameters/dialect.hpp"

namespace muster::cli {

/// Whether a link of this name stands for `muster run`.
bool is_launcher_name(std::string_view name);
/// Notes that name in the line, and the dialect that it picks.
void note_launcher_name(CommandLine& line, std::string name);

/// All settings, with those of the dialect's own files.
mca::Settings gather_settings(const mca::Request& request, const Environment& environment);
const Dialect& dialect_of(const Parameters& parameters);

/// Adds the options that the dialect and other launchers' settings stand for, where the line has none of its own.
/// Hosts are added only to a line that is to start daemons.
void add_foreign_options(CommandLine& line, mca::Registry& registry, bool starts_daemons);

/// For --version.
std::string version_text(const CommandLine& line, const Dialect& dialect);
/// docs/other-launchers.md.
std::string launcher_reference();

}  // namespace muster::cli
