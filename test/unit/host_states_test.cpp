// The table of a host's states.
#include "runtime/head/host_states.hpp"

#include "test/support/check.hpp"

namespace muster::test::host_states {
namespace {

using head::HostStates;
using Event = HostStates::Event;
using Group = HostStates::Group;
using State = HostStates::State;

TEST(host_states_move_each_host_by_the_row_of_its_own_state) {
  HostStates states;
  states.add(IdSet::between(1, 5), State::launching);
  states.add(IdSet::of(5), State::coming);
  states.apply(Event::answered, IdSet::between(1, 4));
  states.apply(Event::drained, IdSet::of(3));
  states.apply(Event::released, states.in(State::draining));
  states.apply(Event::lost, IdSet::between(2, 6));
  CHECK_EQUAL(states.in(State::missing).to_string(), "2,4");
  CHECK_EQUAL(states.in(State::gone).to_string(), "3,5");
  CHECK_EQUAL(states.in(Group::alive).to_string(), "1");
  CHECK_EQUAL(states.in(Group::listed).to_string(), "1-2,4");
  CHECK(states.in(Group::starting).empty() && states.in(Group::coming).empty());
}

TEST(host_states_refuse_an_event_that_has_no_row_and_change_nothing) {
  HostStates states;
  states.add(IdSet::between(1, 3), State::launching);
  states.apply(Event::lost, IdSet::of(2));
  CHECK_CONTAINS(ERROR_OF(states.apply(Event::answered, IdSet::between(1, 3))).cause(), "daemons 2");
  CHECK_EQUAL(states.in(State::launching).to_string(), "1");
}

}  // namespace
}  // namespace muster::test::host_states
