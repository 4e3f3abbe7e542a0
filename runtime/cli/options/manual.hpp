// The declarations of commands and options in each form that users read.
#pragma once

#include <string>

#include "runtime/cli/options/declarations.hpp"

namespace muster::cli {

std::string general_help();
std::string help_for(Verb verb);
std::string man_page();
/// In Markdown.
std::string command_reference();
std::string bash_completion();

}  // namespace muster::cli
