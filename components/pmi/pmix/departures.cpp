#include "departures.hpp"

namespace muster::pmix {
namespace {
/// When one rank exits, the others mostly follow at once, and libpmix then need not be told.
constexpr Duration first_round = std::chrono::milliseconds(200);
constexpr Duration slowest_round = std::chrono::seconds(2);
}  // namespace

void Departures::review() {
  if (round_ || forgotten_.size() == exited_.size()) return;
  pause_ = std::clamp(2 * pause_, first_round, slowest_round);
  told_this_round_ = forgotten_;
  round_ = loop_.after(pause_, [this] { tell_next(); });
}

void Departures::take_news_of(Rank rank) {
  if (!calls_.is_connected(rank)) stop_awaiting(rank);
  review();
}

void Departures::await_disconnection(Rank rank, Callback done) {
  if (!calls_.is_connected(rank)) return done();
  awaited_[rank].done = std::move(done);
  // The connection may live on in a child of the rank, so there is a deadline, from libpmix's answer to a ping.
  server_.call(to_server::Ping{}, [this, rank](const Result<Buffer>& /*pong*/) {
    if (awaited_.contains(rank))
      awaited_[rank].deadline = loop_.after(time_to_notice, [this, rank] { stop_awaiting(rank); });
  });
}

void Departures::stop_awaiting(Rank rank) {
  if (const auto awaited = awaited_.extract(rank)) awaited.mapped().done();
}

void Departures::tell_next() {
  IdSet untold = exited_;
  untold.erase(told_this_round_);
  IdSet waiters = calls_.connected();
  waiters.erase(exited_);
  if (untold.empty() || waiters.empty()) {
    round_.reset();
    if (waiters.empty() || forgotten_.size() == exited_.size()) pause_ = {};
    if (!waiters.empty()) review();
    return;
  }
  told_this_round_.insert(untold[0]);
  server_.call(to_server::Depart{untold[0], address_}, [this, rank = untold[0]](const Result<Buffer>& answer) {
    if (answer.ok() && decode<bool>(answer.value().view())) forgotten_.insert(rank);
    tell_next();
  });
}

}  // namespace muster::pmix
