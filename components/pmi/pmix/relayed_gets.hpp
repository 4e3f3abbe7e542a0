// What the relay does with a rank's get.
#pragma once

#include "shared_gets.hpp"

namespace muster::pmix {

class RelayedGets {
 public:
  RelayedGets(Loop& loop, const Job& job, ExtendedPmiServices& services, ServerProcess& server, const IdSet& exited,
              Tables tables);

  void get(Client& client, Tag tag, const PmixRequest& request, const Buffer& body);

  void note_commit(Rank rank) { committed_.insert(rank); }
  bool has_committed(Rank rank) const { return committed_.contains(rank); }
  void note_direct_modex(Rank owner) { shared_.note_direct_modex(owner); }
  void forget_replies() { shared_.forget(); }

 private:
  std::shared_ptr<const Rank> hold_if_limited(Rank owner, Duration limit);
  void get_topology(Client& client, Tag tag);
  void get_from_other_job(Client& client, Tag tag, const Proc& owner, Buffer body);

  Loop& loop_;
  const Job& job_;
  ExtendedPmiServices& services_;
  ServerProcess& server_;
  const IdSet& exited_;
  std::string name_;
  IdSet local_ranks_;
  IdSet committed_;
  SharedGets shared_;
  IdSet introduced_;  // other jobs that libpmix knows
  std::map<Rank, std::weak_ptr<const Rank>> limited_owners_;
  IdSet overdue_owners_;  // owners for which a get has timed out
};

}  // namespace muster::pmix
