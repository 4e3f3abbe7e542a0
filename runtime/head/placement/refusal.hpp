// Why a program does not fit: the numbers, where they came from, and the option that would allow it.
#pragma once

#include <muster/error.hpp>
#include <span>
#include <string>

#include "runtime/head/placement/offer.hpp"

namespace muster::placement {

/// The hosts together cannot take `count` ranks. `placed` are those of the job's earlier programs.
Error shortage(const protocol::ProgramRequest& program, std::span<const Offer> offers, std::uint64_t count,
               std::uint32_t placed);

/// The same among other jobs: what the program waits for.
Error obstacle(const protocol::ProgramRequest& program, std::span<const Offer> offers, std::uint64_t count);

/// A host was given more ranks than its limit.
Error over_limit(const protocol::ProgramRequest& program, const Offer& offer, std::uint32_t ranks);

/// An object was given more ranks than it has CPUs for.
Error overloaded(const protocol::ProgramRequest& program, std::uint64_t ranks, const Layout& layout,
                 std::uint32_t object);

}  // namespace muster::placement
