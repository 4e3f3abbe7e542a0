// A host's ranks mostly ask for the same data. libpmix answers such a get once, and the others have a copy of its
// reply.
#pragma once

#include "client.hpp"

namespace muster::pmix {

class SharedGets {
 public:
  /// The reply must not depend on which rank asks.
  void get(Client& client, Tag tag, const Buffer& request);
  /// The library's data may have changed, so later gets go to it anew.
  void forget();

 private:
  struct Waiter {
    std::weak_ptr<Client> client;
    Tag tag = 0;
  };

  struct Get {
    Buffer request;
    bool is_open = true;
    /// Only a success is kept.
    std::optional<Buffer> reply;
    std::vector<Waiter> waiters;
  };

  void conclude(Get& get, const std::optional<Buffer>& reply);

  std::map<Bytes, std::shared_ptr<Get>> gets_;  // by the client's release and the request
  std::size_t bytes_ = 0;
};

}  // namespace muster::pmix
