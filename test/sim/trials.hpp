// What every grpcomm component must stand up to. A trial throws test::Failure.
#pragma once

#include "test/sim/members.hpp"

namespace muster::sim {

/// Operations of all kinds on three groups at once, back to back and overlapping, with unequal and empty
/// contributions, late members and stalled links. Every result is checked against plain concatenation. What the
/// component declines must fail on all members. Returns how many operations on the whole group it took.
std::uint32_t try_mixed_operations(Members& members);

/// The same, but a member dies at a random moment. Each operation must end on every survivor, in the right result or
/// in failure.
void try_losing_a_member(Members& members);

}  // namespace muster::sim
