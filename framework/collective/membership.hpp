// What a member knows of its group.
#pragma once

#include <cstdint>
#include <functional>
#include <muster/bytes.hpp>
#include <muster/error.hpp>
#include <vector>

namespace muster::collective {

struct Membership {
  /// The same on all members. Operations on one group are matched in the order in which they are started.
  std::uint64_t group = 0;
  std::uint32_t size = 0;
  std::uint32_t index = 0;
  /// Must bring the header and the payload to that member's Collectives::receive(), never from inside this call.
  /// Messages may overtake one another. The function is kept after the operation, to pass on the news of a failure.
  std::function<void(std::uint32_t member, Bytes header, Buffer payload)> send;
};

using Outcome = Result<std::vector<Buffer>>;
using Done = std::function<void(Outcome)>;

}  // namespace muster::collective
