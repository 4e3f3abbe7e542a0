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

  /// A rank has exited.
  void review();
  /// A client of this rank has connected, finalized or gone.
  void take_news_of(Rank rank);
  /// Calls `done` when libpmix has read to its end the connection of a rank that has exited. A client waits only two
  /// seconds for the answer to its finalize, and a busy libpmix may not have read that by then.
  void await_disconnection(Rank rank, Callback done);

 private:
  struct Awaited {
    Callback done;
    Handle deadline;
  };

  void tell_next();
  void stop_awaiting(Rank rank);

  Loop& loop_;
  ServerProcess& server_;
  const ServerCalls& calls_;
  const IdSet& exited_;
  Environment address_;
  std::map<Rank, Awaited> awaited_;
  IdSet forgotten_;
  IdSet told_this_round_;
  Duration pause_{};
  /// Set from the start of a pause to the end of the round after it.
  Handle round_;
};

}  // namespace muster::pmix
