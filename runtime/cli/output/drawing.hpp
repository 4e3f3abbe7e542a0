// A plan as people read it: --dry-run and --display-map.
#pragma once

#include <string>

#include "runtime/protocol/client.hpp"

namespace muster::cli {

/// Each host's packages, cores and devices with the ranks on them. Like hosts are drawn once.
std::string draw(const protocol::client::Plan& plan);

}  // namespace muster::cli
