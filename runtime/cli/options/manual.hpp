// The declarations of commands and options in each form that users read.
#pragma once

#include <string>

#include "runtime/cli/options/component_options.hpp"

namespace muster::cli {

std::string general_help();
std::string help_for(Verb verb);
/// The last section of a command's help. It is made apart, since finding the components may block.
std::string help_on_components(Verb verb, std::span<const ComponentOption> added);
std::string man_page(std::span<const ComponentOption> added);
/// In Markdown.
std::string command_reference(std::span<const ComponentOption> added);
std::string bash_completion();

/// Escapes the bars that would end a cell of a Markdown table.
std::string markdown_cell(std::string_view text);

}  // namespace muster::cli
