#include "shared_gets.hpp"

namespace muster::pmix {

void SharedGets::get(Client& client, Tag tag, Rank owner, const Buffer& request) {
  std::shared_ptr<Get>& known = gets_[owner][concat(client.greeting().release_and_format, request.view())];
  if (known && known->reply) {
    client.reply(tag, *known->reply);
  } else if (known && known->is_open) {
    known->waiters.push_back({client.weak_from_this(), tag, request});
  } else {
    client.intercept(tag, request, open(known, client, tag, owner, request));
  }
  if (gets_.contains(owner - 1) && !gets_.contains(owner + 1)) read_ahead(client, owner, request);
}

/// Starts a shared get, and returns what is to take libpmix's reply. `tag` is that of the asker's own request; a read
/// ahead has none.
Client::Interceptor SharedGets::open(std::shared_ptr<Get>& place, Client& asker, std::optional<Tag> tag, Rank owner,
                                     Buffer request) {
  place = std::make_shared<Get>(Get{owner, std::move(request)});
  return [this, get = place, &asker, tag](std::optional<Buffer> reply) {
    const bool is_success = reply && asker.is_success(*reply);
    if (is_success) reply = with_addition(asker, get->owner, *reply);
    conclude(*get, is_success ? reply : std::nullopt);
    if (reply && tag) asker.reply(*tag, *reply);
  };
}

Buffer SharedGets::with_addition(const Client& asker, Rank owner, const Buffer& reply) const {
  if (!addition_ || asker.greeting().format != WireFormat::varint || !asker.is_success(reply)) return reply;
  return Buffer(concat(reply.view(), addition_(owner)));
}

/// libpmix answers many gets at once far more cheaply than one at a time.
void SharedGets::read_ahead(Client& client, Rank owner, const Buffer& request) {
  constexpr std::size_t most_gets = 64;
  constexpr std::size_t most_bytes = std::size_t{1} << 20;
  if (client.greeting().format != WireFormat::varint || last_reply_size_ == 0) return;
  const auto count = std::min(most_gets, most_bytes / last_reply_size_);
  std::vector<std::pair<Bytes, Client::Interceptor>> questions;
  for (Rank next = owner + 1; next < job_size_ && next <= owner + count; ++next) {
    if (next == client.rank() || fetched_.contains(next)) continue;
    ReadAhead ahead(request.view(), next);
    std::shared_ptr<Get>& known = gets_[next][client.greeting().release_and_format + ahead.get];
    if (!known)
      questions.emplace_back(std::move(ahead.immediate_get),
                             open(known, client, std::nullopt, next, Buffer(std::move(ahead.get))));
  }
  if (!questions.empty()) client.ask(questions);
}

void SharedGets::conclude(Get& get, const std::optional<Buffer>& reply) {
  constexpr std::size_t most_bytes = std::size_t{16} << 20;
  constexpr std::size_t overhead = 256;
  get.is_open = false;
  get.reply = reply;
  if (reply) last_reply_size_ = reply->size();
  if (fetched_.contains(get.owner))
    std::erase_if(gets_[get.owner], [&get](const auto& known) { return known.second.get() != &get; });
  for (const Waiter& waiter : std::exchange(get.waiters, {})) {
    const auto client = waiter.client.lock();
    if (!client) continue;
    if (reply) {
      client->reply(waiter.tag, *reply);
    } else {
      client->forward(waiter.tag, waiter.request);
    }
  }
  bytes_ += overhead + 2 * get.request.size() + (reply ? reply->size() : 0);
  if (bytes_ > most_bytes) forget();
}

void SharedGets::forget() {
  gets_.clear();
  bytes_ = 0;
}

}  // namespace muster::pmix
