// The options of other launchers that Muster lacks. Naming them here keeps a hint from guessing at a near spelling.
#pragma once

#include <span>
#include <string_view>

namespace muster::cli {

struct LackingOption {
  std::string_view names;
  std::string_view advice;
};

std::span<const LackingOption> lacking_options();

}  // namespace muster::cli
