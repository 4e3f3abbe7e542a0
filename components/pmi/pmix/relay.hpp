// Stands between one job's local ranks and their libpmix, from the moment when the first of them connects.
#pragma once

#include "fences.hpp"
#include "shared_gets.hpp"

namespace muster::pmix {

/// What is known of a job's data, also before any rank has connected.
struct Commits {
  IdSet made;
  /// The local ranks that are gone without one.
  IdSet never;
};

class Relay {
 public:
  /// `on_commit` learns of each rank's commit once libpmix has been sent it.
  Relay(Context& context, Duration patience, const Job& job, PmiServices& services, Fences& fences,
        const Commits& commits, std::function<void(Rank)> on_commit);

  void admit(Descriptor socket, Greeting greeting);
  /// Handles what a rank sent before it exited.
  void catch_up(Rank rank);
  /// Fails the gets that wait for a commit that will never come.
  void give_up_gets();
  void announce_lost(const IdSet& ranks);
  void provide(Rank rank, const PmiServices::Reply<Bytes>& reply);

 private:
  void serve(Tag tag, const to_daemon::Message& call, Buffer payload);
  void route(Client& client, Tag tag, const Request& request, const Buffer& body);
  void enter_fence(Client& client, Tag tag, const Request& request, const Buffer& body);
  void get(Client& client, Tag tag, const Request& request, const Buffer& body);
  void get_from_other_job(Client& client, Tag tag, const std::string& job, const Buffer& body);
  void introduce(JobId other, const std::function<void(bool ok)>& then);

  Context& context_;
  const Job& job_;
  PmiServices& services_;
  Fences& fences_;
  const Commits& commits_;
  std::function<void(Rank)> on_commit_;
  std::string name_;
  IdSet local_ranks_;
  Budget budget_;
  ServerProcess server_;
  SharedGets shared_gets_;
  std::multimap<Rank, std::shared_ptr<Client>> clients_;
  IdSet introduced_;  // other jobs that libpmix knows
  std::map<JobId, std::vector<std::function<void(bool ok)>>> introducing_;
};

}  // namespace muster::pmix
