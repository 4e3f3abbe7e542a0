// Why a program does not fit: the numbers, where they came from, and the option that would allow it.
#pragma once

#include <muster/error.hpp>
#include <span>
#include <string>

#include "runtime/head/placement/capacity.hpp"

namespace muster::placement {

/// The hosts together cannot take `count` ranks. `placed` counts the ranks of the job's earlier programs.
Error shortage(const protocol::ProgramRequest& program, std::span<const HostCapacity> capacities, std::uint64_t count,
               std::uint32_t placed);

/// The hosts cannot take `count` ranks beside other jobs. The cause says what the program waits for.
Error obstacle(const protocol::ProgramRequest& program, std::span<const HostCapacity> capacities, std::uint64_t count);

/// A host was given more ranks than its limit.
Error over_limit(const protocol::ProgramRequest& program, const HostCapacity& capacity, std::uint32_t ranks);

/// An object was given more ranks than it has CPUs for.
Error overloaded(const protocol::ProgramRequest& program, std::uint64_t ranks, const AvailableCpus& available,
                 std::uint32_t object);

}  // namespace muster::placement
