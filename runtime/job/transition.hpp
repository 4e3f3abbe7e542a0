// A row of a table of states, as the head and the daemons each keep one for a job.
#pragma once

#include <algorithm>
#include <span>

namespace muster {

template <class Owner, class State, class Event>
struct Transition {
  State from;
  Event event;
  State to;
  void (Owner::*action)();
};

/// Enters the next state, and then acts. An event that has no row in a state changes nothing there.
template <class Owner, class State, class Event>
void follow(std::span<const Transition<Owner, State, Event>> table, Owner& owner, State& state, Event event) {
  const auto row =
      std::ranges::find_if(table, [&](const auto& one) { return one.from == state && one.event == event; });
  if (row == table.end()) return;
  state = row->to;
  (owner.*row->action)();
}

}  // namespace muster
