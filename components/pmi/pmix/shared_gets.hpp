// A host's ranks mostly ask for the same data. libpmix answers such a get once, and the others have a copy of its
// reply.
#pragma once

#include "client.hpp"

namespace muster::pmix {

class SharedGets {
 public:
  /// The reply must not depend on which rank asks.
  void get(Client& client, Tag tag, Rank owner, const Buffer& request);
  /// The library is asking another host for this rank's data. So a get for one key may renew all the others.
  void note_fetch(Rank owner) { fetched_.insert(owner); }
  /// The library's data may have changed, so later gets go to it anew.
  void forget();

 private:
  struct Waiter {
    std::weak_ptr<Client> client;
    Tag tag = 0;
  };

  struct Get {
    Rank owner = 0;
    Buffer request;
    bool is_open = true;
    /// Only a success is kept.
    std::optional<Buffer> reply;
    std::vector<Waiter> waiters;
  };

  void conclude(Get& get, const std::optional<Buffer>& reply);

  std::map<Rank, std::map<Bytes, std::shared_ptr<Get>>> gets_;  // by owner, then the client's release and the request
  IdSet fetched_;
  std::size_t bytes_ = 0;
};

}  // namespace muster::pmix
