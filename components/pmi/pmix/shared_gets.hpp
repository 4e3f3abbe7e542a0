// A host's ranks mostly get the same modex data, and go through their peers in order. So libpmix is asked only once for
// each such get, often ahead of the ranks, and they all get copies of its reply.
#pragma once

#include "client.hpp"

namespace muster::pmix {

class SharedGets {
 public:
  /// What to add to each reply that has the owner's data, in the varint format.
  using Addition = std::function<Bytes(Rank owner)>;

  SharedGets(std::uint32_t job_size, Addition addition) : job_size_(job_size), addition_(std::move(addition)) {}

  /// The reply must not depend on which rank asks.
  void get(Client& client, Tag tag, Rank owner, const Buffer& request);
  Buffer with_addition(const Client& asker, Rank owner, const Buffer& reply) const;
  /// libpmix has begun a direct modex for this rank. The reply to a get for one of its keys may then renew all the
  /// others.
  void note_direct_modex(Rank owner) { fetched_.insert(owner); }
  /// libpmix's data may have changed, so the kept replies are dropped.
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
  // by owner, then by the client's release and format joined with the request
  std::map<Rank, std::map<Bytes, std::shared_ptr<Get>>> gets_;
  IdSet fetched_;
  std::size_t bytes_ = 0;
  std::size_t last_reply_size_ = 0;
};

}  // namespace muster::pmix
