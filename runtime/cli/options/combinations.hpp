// Options that need each other, or exclude each other.
#pragma once

#include "runtime/cli/options/command_line.hpp"

namespace muster::cli {

/// Throws a usage error.
void check_combination(const CommandLine& line);

}  // namespace muster::cli
