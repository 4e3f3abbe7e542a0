#include "shared_gets.hpp"

namespace muster::pmix {

void SharedGets::get(Client& client, Tag tag, Rank owner, const Buffer& request) {
  std::shared_ptr<Get>& known = gets_[owner][concat(client.release(), request.view())];
  if (known && known->reply) return client.reply(tag, *known->reply);
  if (known && known->is_open) return known->waiters.push_back({client.weak_from_this(), tag});
  known = std::make_shared<Get>(Get{owner, request});
  client.forward_observed(tag, request, [this, get = known](const auto& reply) { conclude(*get, reply); });
}

void SharedGets::conclude(Get& get, const std::optional<Buffer>& reply) {
  constexpr std::size_t most_bytes = std::size_t{16} << 20;
  constexpr std::size_t overhead = 256;
  get.is_open = false;
  get.reply = reply;
  if (fetched_.contains(get.owner))
    std::erase_if(gets_[get.owner], [&get](const auto& known) { return known.second.get() != &get; });
  for (const Waiter& waiter : std::exchange(get.waiters, {})) {
    const auto client = waiter.client.lock();
    if (client) reply ? client->reply(waiter.tag, *reply) : client->forward(waiter.tag, get.request);
  }
  bytes_ += overhead + 2 * get.request.size() + (reply ? reply->size() : 0);
  if (bytes_ > most_bytes) forget();
}

void SharedGets::forget() {
  gets_.clear();
  bytes_ = 0;
}

}  // namespace muster::pmix
