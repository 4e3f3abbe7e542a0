// One rank: its parts, and the routing of messages among them.
//
// Each folder uses only those after it: fragments/ (jobs, threads and workers), messaging/ (links, channels and
// collectives), then progress/ (the loop's turns, and requests) and bootstrap/ (who the ranks are).
#pragma once

#include "runtime/library/fragments/dispatcher.hpp"
#include "runtime/library/fragments/fragment_worker.hpp"
#include "runtime/library/messaging/channels.hpp"
#include "runtime/library/messaging/collectives.hpp"
#include "runtime/library/messaging/roll_call.hpp"

namespace muster::library {

/// The loop, the transports and the directory come from outside, so the tests can run many ranks on a simulated
/// network.
class Core {
 public:
  Core(mca::Registry& registry, Directory& directory, Bytes key, std::function<void(bool wait)> turn);
  /// Drops the links at once, and waits for the fragments that have begun.
  ~Core();

  std::shared_ptr<Promise> execute(std::unique_ptr<detail::Work> work, std::uint32_t count, Schedule schedule);
  /// Cancels what is open, tells the peers, and enters the last round of the roll call.
  void begin_leaving();

  Driver driver;
  Peers peers;
  WorldCollectives collectives;
  Channels channels;
  RollCall roll_call;
  ThreadPool pool;
  FragmentWorker worker;

 private:
  Peers::Handlers handlers();
  void route(Rank from, Message message, Buffer payload);
  void route(Rank from, Report report, const Buffer& payload);
  void route(std::vector<ThreadPool::Output> outputs);
  void peer_lost(Rank rank);

  DispatchServices services_;
  std::map<ExecutionId, std::shared_ptr<Dispatcher>> dispatchers_;
  ExecutionId last_execution_ = 0;
};

}  // namespace muster::library
