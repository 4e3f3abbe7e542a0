#include "runtime/head/host_states.hpp"

#include <muster/error.hpp>
#include <vector>

namespace muster::head {

namespace {

struct HostTransition {
  HostStates::State from;
  HostStates::Event event;
  HostStates::State to;
};

constexpr auto host_life = [] {
  using enum HostStates::State;
  using enum HostStates::Event;
  // clang-format off
  return std::to_array<HostTransition>({
      // state        event          next state
      {launching,     answered,      up},
      {launching,     lost,          missing},

      {coming,        answered,      up},
      {coming,        lost,          gone},

      {up,            drained,       draining},
      {up,            lost,          missing},

      {draining,      drained,       draining},       // by a second client
      {draining,      resumed,       up},
      {draining,      released,      leaving},
      {draining,      head_released, head_unlisted},  // the head cannot leave
      {draining,      lost,          missing},

      {leaving,       lost,          gone},           // as it was told to

      {missing,       released,      dropped},
      {dropped,       released,      dropped},        // by a second client

      {head_starting, answered,      head_unlisted},
      {head_starting, lost,          gone},
      {head_unlisted, head_added,    head_coming},
      {head_unlisted, lost,          gone},
      {head_coming,   answered,      up},
      {head_coming,   lost,          gone},
  });
  // clang-format on
}();

bool group_has(HostStates::Group group, HostStates::State state) {
  using Group = HostStates::Group;
  using enum HostStates::State;
  switch (group) {
    case Group::alive:
      return state != missing && state != dropped && state != gone;
    case Group::listed:
      return state == launching || state == up || state == draining || state == missing;
    case Group::present:
      return state == launching || state == up || state == draining;
    case Group::starting:
      return state == launching || state == coming || state == head_starting;
    case Group::coming:
      return state == coming || state == head_coming;
    case Group::lost:
      return state == missing || state == dropped;
  }
  return false;
}

}  // namespace

void HostStates::add(const IdSet& daemons, State state) {
  states_.at(static_cast<std::size_t>(state)).insert(daemons);
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    if (group_has(static_cast<Group>(group), state)) groups_.at(group).insert(daemons);
  }
}

void HostStates::remove(const IdSet& daemons, State state) {
  states_.at(static_cast<std::size_t>(state)).erase(daemons);
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    if (group_has(static_cast<Group>(group), state)) groups_.at(group).erase(daemons);
  }
}

void HostStates::apply(Event event, const IdSet& daemons) {
  std::vector<std::pair<HostTransition, IdSet>> moves;
  IdSet without_row = daemons;
  for (const HostTransition& row : host_life) {
    if (row.event != event) continue;
    IdSet moving = without_row & in(row.from);
    without_row.erase(moving);
    if (!moving.empty()) moves.emplace_back(row, std::move(moving));
  }
  if (!without_row.empty()) {
    throw Error(concat("the table of host states has no row for event ", static_cast<int>(event), " of daemons ",
                       without_row.to_string()),
                "report this as a bug in Muster");
  }
  for (const auto& [row, moving] : moves) {
    remove(moving, row.from);
    add(moving, row.to);
  }
}

}  // namespace muster::head
