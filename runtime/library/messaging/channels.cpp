#include "runtime/library/messaging/channels.hpp"

#include <algorithm>

#include "runtime/parameters/library.hpp"

namespace muster::library {

namespace {

/// Less than the smallest limit, so a sender whose messages have all been received always has room.
constexpr std::size_t credit_granule = send_limit.minimum / 2;

/// An empty message takes memory too.
std::size_t cost_of(std::size_t size) { return size + 256; }

Error nobody_left() { return Error("all other ranks have left or are lost"); }

/// Takes the first matching entry out of a tag's queue.
template <class Entry, class Matches>
std::optional<Entry> take_first(std::map<Tag, std::list<Entry>>& queues, Tag tag, Matches matches) {
  const auto queue = queues.find(tag);
  if (queue == queues.end()) return std::nullopt;
  const auto found = std::ranges::find_if(queue->second, matches);
  if (found == queue->second.end()) return std::nullopt;
  Entry entry = std::move(*found);
  queue->second.erase(found);
  if (queue->second.empty()) queues.erase(queue);
  return entry;
}

}  // namespace

class Channels::Receive final : public Promise {
 public:
  Receive(Channels& channels, Rank wanted_from, Tag wanted_tag, std::span<char> room)
      : Promise(channels.driver_), from(wanted_from), tag(wanted_tag), buffer(room), channels_(channels) {}

  bool cancel() override {
    if (done()) return false;
    const auto kept = take_first(channels_.posted_, tag, [this](const auto& each) { return each.get() == this; });
    fail(cancelled_error());
    return true;
  }

  bool takes_from(Rank sender) const { return from == any_rank || from == sender; }

  const Rank from;
  const Tag tag;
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
  // A link that breaks lets go before it says so.
  returned_.push_back(std::move(sent));
  if (returned_.size() == 1) settling_ = driver_.loop().after({}, [this] { settle(); });
}

void Channels::settle() {
  for (const auto& [to, promise] : std::exchange(returned_, {}))
    peers_.is_lost(to) && !peers_.said_goodbye(to) ? promise->fail(*peers_.gone(to)) : promise->fulfil();
}

std::shared_ptr<Promise> Channels::receive(Rank from, Tag tag, std::span<char> buffer) {
  if (from != any_rank) directory_.check_rank(from);
  auto receive = std::make_shared<Receive>(*this, from, tag, buffer);
  if (const auto early = take_first(early_, tag, [&](const Early& each) { return receive->takes_from(each.from); })) {
    take(*receive, early->from, early->data);
  } else if (const Error* why = peers_.gone(from)) {
    receive->fail(*why);
  } else if (from == any_rank && directory_.size() > 1 && !peers_.watch_anyone()) {
    receive->fail(nobody_left());
  } else {
    if (from != any_rank && from != directory_.rank()) peers_.watch(from);
    posted_[tag].push_back(receive);
  }
  return receive;
}

void Channels::arrive(Rank from, Tag tag, Buffer data) {
  if (const auto receive = take_first(posted_, tag, [from](const auto& each) { return each->takes_from(from); }))
    return take(**receive, from, data);
  early_[tag].push_back({from, std::move(data)});
}

void Channels::take(Receive& receive, Rank from, const Buffer& data) {
  // The credit goes first, so that the sender can go on during the copy.
  Account& account = accounts_[from];
  account.owed += cost_of(data.size());
  if (account.owed >= credit_granule) {
    const Credit owed{std::exchange(account.owed, 0)};
    from == directory_.rank() ? credit(from, owed) : peers_.send(from, owed);
  }
  if (data.size() > receive.buffer.size()) {
    return receive.fail(Error(concat("a message of ", data.size(), " bytes from rank ", from, " with tag ", receive.tag,
                                     " does not fit a buffer of ", receive.buffer.size()),
                              "post a larger buffer, or send the size first"));
  }
  data.view().copy(receive.buffer.data(), data.size());
  receive.fulfil({}, {from, receive.tag, data.size()});
}

void Channels::credit(Rank from, Credit credit) {
  std::size_t& in_flight = accounts_[from].in_flight;
  in_flight -= std::min<std::size_t>(in_flight, credit.bytes);
}

void Channels::peer_gone(Rank rank, const Error& why) {
  fail_receives([rank](const Receive& receive) { return receive.from == rank; }, why);
  const auto from_any = [](const Receive& receive) { return receive.from == any_rank; };
  const auto waits_for_any = [&](const auto& queue) {
    return std::ranges::any_of(queue.second, [&](const auto& receive) { return from_any(*receive); });
  };
  if (std::ranges::any_of(posted_, waits_for_any) && !peers_.watch_anyone()) fail_receives(from_any, nobody_left());
}

void Channels::close() {
  fail_receives([](const Receive& /*receive*/) { return true; }, cancelled_error());
}

void Channels::fail_receives(const std::function<bool(const Receive&)>& which, const Error& why) {
  for (auto& [tag, queue] : posted_) {
    for (const auto& receive : queue)
      if (which(*receive)) receive->fail(why);
    queue.remove_if([](const auto& receive) { return receive->done(); });
  }
  std::erase_if(posted_, [](const auto& queue) { return queue.second.empty(); });
}

}  // namespace muster::library
