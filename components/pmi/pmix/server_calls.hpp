// Carries out what a job's libpmix asks of the daemon.
#pragma once

#include <set>

#include "layout.hpp"
#include "local_fences.hpp"
#include "server_process.hpp"

namespace muster::pmix {

class ServerCalls {
 public:
  ServerCalls(const Job& job, ExtendedPmiServices& services, LocalFences& fences, TableLimit limit,
              ServerProcess& server)
      : job_(job), services_(services), fences_(fences), limit_(limit), server_(server) {}

  /// Each call is answered once the daemon has carried it out. An Error that is thrown becomes the answer.
  void serve(Tag tag, const to_daemon::Call& call, const Buffer& payload);
  void serve(Tag tag, const to_daemon::EnterFence& call, const Buffer& payload);
  void serve(Tag tag, const to_daemon::DirectModex& call, const Buffer& payload);
  void serve(Tag tag, const to_daemon::Describe& call, const Buffer& payload);
  void serve(Tag tag, const to_daemon::ClientNews& news, const Buffer& payload);
  void serve(Tag tag, const to_daemon::Abort& call, const Buffer& payload);
  void serve(Tag tag, const to_daemon::Print& call, const Buffer& payload);

  /// The ranks with a client that has neither finalized nor gone.
  IdSet connected() const;
  bool is_connected(Rank rank) const { return clients_.contains(rank); }
  /// Some clients reach libpmix past the relay, so that ranks may enter fences unseen.
  bool is_plain = false;

 private:
  PmiServices::Reply<Bytes> answering(Tag tag);

  const Job& job_;
  ExtendedPmiServices& services_;
  LocalFences& fences_;
  TableLimit limit_;
  ServerProcess& server_;
  std::multiset<Rank> clients_;
};

}  // namespace muster::pmix
