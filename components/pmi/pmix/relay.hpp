// Stands between one job's local ranks and their libpmix, from the moment when the first of them connects.
#pragma once

#include "relayed_gets.hpp"
#include "relayed_meetings.hpp"

namespace muster::pmix {

class Relay {
 public:
  /// `exited` are the local ranks that have, now and later. `tables` are those that libpmix has been given.
  Relay(Context& context, const Job& job, ExtendedPmiServices& services, Fences& fences, Budget& budget,
        ServerProcess& server, const IdSet& exited, Tables tables);

  void admit(Descriptor socket, Greeting greeting);
  bool has_served(Rank rank) const { return served_.contains(rank); }
  bool has_seen_job_control() const { return has_seen_job_control_; }
  /// Handles what a rank sent before it exited.
  void catch_up(Rank rank);
  /// Fails the gets that wait for the commit of a rank that has exited.
  void give_up_gets(Rank rank);
  void note_fetch(Rank owner) { gets_.note_fetch(owner); }
  /// From now on it only passes requests on.
  void step_aside();

 private:
  void route(Client& client, Tag tag, const Request& request, const Buffer& body);

  Context& context_;
  ExtendedPmiServices& services_;
  Budget& budget_;
  ServerProcess& server_;
  RelayedGets gets_;
  RelayedMeetings meetings_;
  std::multimap<Rank, std::shared_ptr<Client>> clients_;
  IdSet served_;
  bool has_seen_job_control_ = false;
  bool is_aside_ = false;
};

}  // namespace muster::pmix
