// The words for the states of ranks, jobs and hosts. JSON has them too, so they never change.
#pragma once

#include <array>

#include "runtime/protocol/client.hpp"

namespace muster::cli {

inline const char* name_of(protocol::client::RankRow::State state) {
  return std::array{"starting", "running", "fencing", "exited"}.at(static_cast<std::size_t>(state));
}

inline const char* name_of(protocol::client::JobRow::State state) {
  return std::array{"queued", "running", "ending", "succeeded", "failed"}.at(static_cast<std::size_t>(state));
}

inline const char* name_of(protocol::client::HostRow::State state) {
  return std::array{"starting", "up", "reattaching", "draining", "lost"}.at(static_cast<std::size_t>(state));
}

}  // namespace muster::cli
