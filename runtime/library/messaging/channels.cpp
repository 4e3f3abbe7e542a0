#include "runtime/library/messaging/channels.hpp"

#include <algorithm>
#include <limits>

#include "runtime/parameters/library.hpp"

namespace muster::library {

namespace {

/// Less than the smallest limit, so a sender whose messages have all been received always has room.
constexpr std::size_t credit_granule = send_limit.minimum / 2;

/// An empty message takes memory too.
std::size_t cost_of(std::size_t size) { return size + 256; }

Error nobody_left() { return Error("all other ranks have left or are lost"); }

/// The oldest entry of that sender and tag, or the end.
template <class Table>
auto oldest(Table& table, Rank from, Tag tag) {
  const auto found = table.lower_bound({from, tag, 0});
  return found != table.end() && found->first.from == from && found->first.tag == tag ? found : table.end();
}

}  // namespace

class Channels::Receive final : public Promise {
 public:
  Receive(Channels& channels, Key place, std::span<char> room)
      : Promise(channels.driver_), key(place), buffer(room), channels_(channels) {}

  bool cancel() override {
    if (done()) return false;
    const auto kept = channels_.posted_.extract(key);
    fail(cancelled_error());
    return true;
  }

  const Key key;
  const std::span<char> buffer;

 private:
  Channels& channels_;
};

bool Channels::has_room(Rank to) const {
  const auto account = accounts_.find(to);
  return account == accounts_.end() || account->second.in_flight < limit_ || peers_.gone(to) != nullptr;
}

std::shared_ptr<Promise> Channels::send(Rank to, Tag tag, BytesView data) {
  directory_.check_rank(to);
  check_size(data.size(), "the message");
  if (!has_room(to)) return nullptr;
  auto promise = std::make_shared<Promise>(driver_);
  if (const Error* why = peers_.gone(to)) {
    promise->fail(*why);
    return promise;
  }

  accounts_[to].in_flight += cost_of(data.size());
  if (to == directory_.rank()) {
    arrive(to, tag, Buffer(Bytes(data)));
    promise->fulfil();
    return promise;
  }
  sending_ = true;
  peers_.send_data(to, tag, lend(data, [this, to, promise] { returned({to, promise}); }));
  sending_ = false;
  return promise;
}

void Channels::returned(Sent sent) {
  if (sending_) return sent.promise->fulfil();
  // A link that breaks releases its buffers before it reports the break. So whether the send has failed is decided in
  // the next turn.
  returned_.push_back(std::move(sent));
  if (returned_.size() == 1) completing_ = driver_.loop().after({}, [this] { complete_sends(); });
}

void Channels::complete_sends() {
  for (const auto& [to, promise] : std::exchange(returned_, {})) {
    if (peers_.is_lost(to) && !peers_.said_goodbye(to)) {
      promise->fail(*peers_.gone(to));
    } else {
      promise->fulfil();
    }
  }
}

std::shared_ptr<Promise> Channels::receive(Rank from, Tag tag, std::span<char> buffer) {
  if (from != any_rank) directory_.check_rank(from);
  auto receive = std::make_shared<Receive>(*this, Key{from, tag, ++last_number_}, buffer);
  if (const auto early = take_early(from, tag)) {
    take(*receive, early.key().from, early.mapped());
  } else if (const Error* why = peers_.gone(from)) {
    receive->fail(*why);
  } else if (from == any_rank && directory_.size() > 1 && !peers_.watch_anyone()) {
    receive->fail(nobody_left());
  } else {
    if (from != any_rank && from != directory_.rank()) peers_.watch(from);
    posted_.emplace(receive->key, receive);
  }
  return receive;
}

Channels::Early::node_type Channels::take_early(Rank from, Tag tag) {
  if (from == any_rank) {
    const auto first = senders_.lower_bound({tag, 0});
    if (first == senders_.end() || first->first.first != tag) return {};
    from = first->second;
  }
  const auto message = oldest(early_, from, tag);
  if (message == early_.end()) return {};
  senders_.erase({tag, message->first.number});
  return early_.extract(message);
}

Channels::Posted::node_type Channels::take_posted(Rank from, Tag tag) {
  auto first = oldest(posted_, from, tag);
  const auto from_any = oldest(posted_, any_rank, tag);
  if (first == posted_.end() || (from_any != posted_.end() && from_any->first.number < first->first.number))
    first = from_any;
  return first == posted_.end() ? Posted::node_type() : posted_.extract(first);
}

void Channels::arrive(Rank from, Tag tag, Buffer data) {
  if (const auto receive = take_posted(from, tag)) return take(*receive.mapped(), from, data);
  early_.emplace(Key{from, tag, ++last_number_}, std::move(data));
  senders_.emplace(std::pair(tag, last_number_), from);
}

void Channels::take(Receive& receive, Rank from, const Buffer& data) {
  // The credit goes first, so that the sender can go on during the copy.
  Account& account = accounts_[from];
  account.owed += cost_of(data.size());
  if (account.owed >= credit_granule) {
    const Credit owed{std::exchange(account.owed, 0)};
    if (from == directory_.rank()) {
      credit(from, owed);
    } else {
      peers_.send(from, owed);
    }
  }
  if (data.size() > receive.buffer.size()) {
    return receive.fail(Error(concat("a message of ", data.size(), " bytes from rank ", from, " with tag ",
                                     receive.key.tag, " does not fit a buffer of ", receive.buffer.size()),
                              "post a larger buffer, or send the size first"));
  }
  data.view().copy(receive.buffer.data(), data.size());
  receive.fulfil({}, {from, receive.key.tag, data.size()});
}

void Channels::credit(Rank from, Credit credit) {
  std::size_t& in_flight = accounts_[from].in_flight;
  in_flight -= std::min<std::size_t>(in_flight, credit.bytes);
}

void Channels::peer_gone(Rank rank, const Error& why) {
  fail_receives(rank, why);
  if (first_posted(any_rank) != posted_.end() && !peers_.watch_anyone()) fail_receives(any_rank, nobody_left());
}

void Channels::close() {
  for (const auto& [key, receive] : std::exchange(posted_, {})) receive->fail(cancelled_error());
}

Channels::Posted::iterator Channels::first_posted(Rank from) {
  const auto found = posted_.lower_bound({from, std::numeric_limits<Tag>::min(), 0});
  return found != posted_.end() && found->first.from == from ? found : posted_.end();
}

void Channels::fail_receives(Rank from, const Error& why) {
  for (auto next = first_posted(from); next != posted_.end() && next->first.from == from; next = posted_.erase(next))
    next->second->fail(why);
}

}  // namespace muster::library
