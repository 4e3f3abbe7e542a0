// The state of each of the DVM's hosts. A host's whole life is the table at the top of host_states.cpp.
#pragma once

#include <array>
#include <cstdint>
#include <muster/id_set.hpp>

namespace muster::head {

/// Keeps a set of ids for each state and each group. So a change costs as much as its ids have ranges, however many
/// hosts there are, and a question costs nothing.
class HostStates {
 public:
  enum class State : std::uint8_t {
    launching,  ///< listed from the start, and its daemon has yet to answer
    coming,     ///< from `muster grow` or `muster join`, and listed once its daemon has answered
    up,
    draining,  ///< it takes no further job, and is released when it has none
    leaving,   ///< released, and its daemon has yet to exit
    missing,   ///< lost, and still listed
    dropped,   ///< lost, and then drained or replaced
    gone,      ///< it has left, or was lost before it was ever listed
    // The head is daemon 0 even while its own host is not listed.
    head_starting,  ///< it has yet to answer
    head_unlisted,
    head_coming,  ///< `muster grow` has named its host, and it has yet to answer again
  };

  enum class Event : std::uint8_t {
    answered,  ///< its daemon has told its resources
    drained,
    resumed,   ///< `muster grow` has called the drain off
    released,  ///< it is taken off the list
    lost,      ///< its launch has failed, or its daemon has exited or fallen silent
    head_released,
    head_added,
  };

  /// The unions of states that the head asks for.
  enum class Group : std::uint8_t {
    alive,     ///< it has a daemon, or is getting one
    listed,    ///< it is one of the hosts that the user sees, and that jobs may name
    present,   ///< alive and listed
    starting,  ///< its daemon has never answered
    coming,    ///< it is listed once its daemon has answered
    lost,      ///< it was listed when it was lost
  };

  /// Gives new ids their first state.
  void add(const IdSet& daemons, State state);
  /// Throws, and changes nothing, if the table has no row for the event in the state of one of these daemons.
  void apply(Event event, const IdSet& daemons);

  const IdSet& in(State state) const { return states_.at(static_cast<std::size_t>(state)); }
  const IdSet& in(Group group) const { return groups_.at(static_cast<std::size_t>(group)); }

 private:
  void remove(const IdSet& daemons, State state);

  std::array<IdSet, static_cast<std::size_t>(State::head_coming) + 1> states_;
  std::array<IdSet, static_cast<std::size_t>(Group::lost) + 1> groups_;
};

}  // namespace muster::head
