// The declarations of commands and options in each form that users read.
#pragma once

#include <string>

#include "runtime/cli/options/component_options.hpp"

namespace muster::cli {

std::string general_help();
std::string help_for(Verb verb);
/// What follows that.
std::string help_for(Verb verb, std::span<const ComponentOption> added);
std::string man_page(std::span<const ComponentOption> added);
/// In Markdown.
std::string command_reference(std::span<const ComponentOption> added);
std::string bash_completion();

}  // namespace muster::cli
