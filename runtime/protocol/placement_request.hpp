// What the user asked of a job's placement, with all files read and all words checked.
#pragma once

#include <cstdint>

namespace muster::protocol {

struct PlacementRequest {
  std::uint32_t program_count = 0;
};

}  // namespace muster::protocol
