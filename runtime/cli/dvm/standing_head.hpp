// The head of a DVM and its keeper, which outlive the command that starts them.
#pragma once

#include "runtime/cli/dvm/directory.hpp"
#include "runtime/daemon/system/system.hpp"
#include "runtime/head/head.hpp"

namespace muster::cli {

struct StandingHead {
  DvmDirectory& directory;
  std::string name;
  head::Setup setup;
  /// Empty where no worker may join.
  Descriptor discovery_socket;
  /// Whether the DVM ends with the process that starts it, and logs to its standard error.
  bool in_foreground = false;
};

/// Claims the name and forks. Returns the connection of the head's first client, so that no failure goes unheard.
DvmConnection start_standing_head(mca::Registry& registry, StandingHead plan);

}  // namespace muster::cli
