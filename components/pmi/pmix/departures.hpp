// On the plain path libpmix would wait for ever for a local rank that has exited, and must be told of each.
#pragma once

#include "server_calls.hpp"

namespace muster::pmix {

/// Reports one rank at a time, in rounds, and only while a client is left that might wait.
class Departures {
 public:
  /// `exited` is the session's set of the local ranks that have exited, and goes on growing.
  Departures(Loop& loop, ServerProcess& server, const ServerCalls& calls, const IdSet& exited, Environment address)
      : loop_(loop), server_(server), calls_(calls), exited_(exited), address_(std::move(address)) {}

  /// A rank has exited, or a client has connected.
  void review();

 private:
  void tell_next();

  Loop& loop_;
  ServerProcess& server_;
  const ServerCalls& calls_;
  const IdSet& exited_;
  Environment address_;
  IdSet forgotten_;
  IdSet told_this_round_;
  Duration pause_{};
  /// Set from the start of a pause to the end of the round after it.
  Handle round_;
};

}  // namespace muster::pmix
