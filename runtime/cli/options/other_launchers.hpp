// Muster under another launcher's name: its dialect, its parameter files, and what --version says.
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
mca::Settings gather_settings(const mca::Arguments& request, const Environment& environment);
const Dialect& dialect_of(const Parameters& parameters);

/// For --version.
std::string version_text(const CommandLine& line, const Dialect& dialect);
/// docs/other-launchers.md.
std::string launcher_reference();

}  // namespace muster::cli
