// A host's ranks mostly ask for the same data, and for that of one peer after the other. libpmix answers each such get
// once, often before it is made, and the ranks have copies of its reply.
#pragma once

#include "client.hpp"

namespace muster::pmix {

class SharedGets {
 public:
  /// What to add to each reply with that rank's data, in the varint dialect.
  using Addition = std::function<Bytes(Rank owner)>;

  SharedGets(std::uint32_t job_size, Addition addition) : job_size_(job_size), addition_(std::move(addition)) {}

  /// The reply must not depend on which rank asks.
  void get(Client& client, Tag tag, Rank owner, const Buffer& request);
  Buffer with_addition(const Client& asker, Rank owner, const Buffer& reply) const;
  /// The library is asking another host for this rank's data. So a get for one key may renew all the others.
  void note_direct_modex(Rank owner) { fetched_.insert(owner); }
  /// The library's data may have changed, so later gets go to it anew.
  void forget();

 private:
  struct Waiter {
    std::weak_ptr<Client> client;
    Tag tag = 0;
    Buffer request;
  };

  struct Get {
    Rank owner = 0;
    Buffer request;
    bool is_open = true;
    /// Only a success is kept.
    std::optional<Buffer> reply;
    std::vector<Waiter> waiters;
  };

  Client::Interceptor open(std::shared_ptr<Get>& place, Client& asker, std::optional<Tag> tag, Rank owner,
                           Buffer request);
  void read_ahead(Client& client, Rank owner, const Buffer& request);
  void conclude(Get& get, const std::optional<Buffer>& reply);

  std::uint32_t job_size_;
  Addition addition_;
  std::map<Rank, std::map<Bytes, std::shared_ptr<Get>>> gets_;  // by owner, then the client's speech and the request
  IdSet fetched_;
  std::size_t bytes_ = 0;
  std::size_t last_reply_size_ = 0;
};

}  // namespace muster::pmix
