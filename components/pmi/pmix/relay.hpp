// Stands between one job's local ranks and their libpmix, from the moment when the first of them connects.
#pragma once

#include "relayed_fences.hpp"
#include "relayed_gets.hpp"

namespace muster::pmix {

class Relay {
 public:
  /// `exited` are the local ranks that have, now and later. `tables` are those that libpmix has been given.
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
  /// From now on it only passes requests on.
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
  bool has_seen_job_control_ = false;
  bool is_passing_through_ = false;
};

}  // namespace muster::pmix
