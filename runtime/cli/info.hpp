// `muster info`: the frameworks, their components and the parameters.
#pragma once

#include <string>
#include <vector>

#include "framework/mca/registry.hpp"

namespace muster::cli {

struct InfoOptions {
  bool all = false;
  bool parsable = false;
  bool json = false;
  /// 1 to 9, or 0 if none was given.
  int level = 0;
  /// The words of --param; empty or "all" for every one.
  std::string framework;
  std::string component;
};

/// Prints to standard output and returns the exit status. Throws a usage error for a name that it does not know.
int show_info(mca::Registry& registry, const InfoOptions& options);

/// The reference page of all parameters, in Markdown.
std::string parameter_reference(mca::Registry& registry);

/// The full names of all parameters, for completion.
std::vector<std::string> parameter_names(mca::Registry& registry);

}  // namespace muster::cli
