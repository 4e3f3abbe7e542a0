// Stands between one job's local ranks and their libpmix, from the moment when the first of them connects.
//
// The relay itself answers:
// - a client's greeting;
// - connects, disconnects and fences that carry no modex, which go straight to the daemon's fences;
// - gets for a rank's place or the host's topology, and for a local rank that has exited without a commit;
// - gets that libpmix has already answered for another local rank (shared_gets.hpp);
// - fences, and gets for other hosts' ranks, once their time limit has passed.
//
// All else goes to libpmix in muster-pmix, over a connection for each client and under the client's own tag. libpmix
// makes its upcalls to the daemon as it does on the plain path.
//
// 1. No request is answered twice. If the relay answers one that libpmix still holds, the late reply is dropped.
// 2. libpmix gets all of the job's local requests for a fence or none (local_fences.hpp).
// 3. The kept replies to gets are dropped whenever libpmix may have new data, and before any rank can know of that
//    data.
// 4. The daemon hears of a finalize before the rank is answered. When a rank exits, all that it and muster-pmix have
//    sent is handled first, so its last finalize is not missed.
// 5. Once any client reaches libpmix past the relay, the relay gives up the requests that it holds, and only forwards
//    for the rest of the job.
// 6. Frames and waiting requests count against the job's Budget. A libpmix that has been given work must answer a ping
//    within pmi_pmix_timeout. Either limit fails this job alone.
#pragma once

#include "relayed_fences.hpp"
#include "relayed_gets.hpp"

namespace muster::pmix {

class Relay {
 public:
  /// `exited` is the session's set of the local ranks that have exited, and goes on growing. `tables` are those that
  /// libpmix has been given.
  Relay(Context& context, const Job& job, ExtendedPmiServices& services, LocalFences& fences, Budget& budget,
        ServerProcess& server, const IdSet& exited, Tables tables);

  void admit(Descriptor socket, ClientGreeting greeting);
  bool has_served(Rank rank) const { return served_.contains(rank); }
  bool has_seen_job_control() const { return has_seen_job_control_; }
  /// Handles what a rank sent before it exited.
  void catch_up(Rank rank);
  /// Fails the gets that wait for the commit of a rank that has exited.
  void give_up_gets(Rank rank);
  void note_direct_modex(Rank owner) { gets_.note_direct_modex(owner); }
  /// Gives libpmix the requests that are held, and only forwards from then on.
  void pass_through();

 private:
  void route(Client& client, Tag tag, const PmixRequest& request, const Buffer& body);

  Context& context_;
  ExtendedPmiServices& services_;
  Budget& budget_;
  ServerProcess& server_;
  RelayedGets gets_;
  RelayedFences fences_;
  std::multimap<Rank, std::shared_ptr<Client>> clients_;
  IdSet served_;
  /// The ranks of which a client has gone without finalizing.
  IdSet dropped_;
  bool has_seen_job_control_ = false;
  bool is_passing_through_ = false;
};

}  // namespace muster::pmix
