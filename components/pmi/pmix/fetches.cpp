#include "fetches.hpp"

namespace muster::pmix {
namespace {

/// For a get with no limit of its own, from a rank that has committed other keys. A program may only be asking whether
/// the key is there, and its owner may be waiting for it.
constexpr std::chrono::seconds patience_for_further_key{10};
/// libpmix tells its host of no commit but a rank's first, so it is asked again, ever more rarely.
constexpr Duration first_pause = std::chrono::milliseconds(1);
constexpr Duration longest_pause = std::chrono::milliseconds(200);

Error no_data(Rank rank) { return pmix_error(PMIX_ERR_NOT_FOUND, concat("rank ", rank, " left no data")); }

}  // namespace

void Fetches::add(Rank rank, Question question, PmiServices::Reply<Bytes> reply) {
  const auto fetch = std::make_shared<Fetch>(rank, std::move(question), std::move(reply), first_pause);
  waiting_[rank].insert(fetch);
  if (fetch->question.limit != Duration()) {
    fetch->deadline = loop_.after(fetch->question.limit, [this, known = std::weak_ptr(fetch)] {
      known.lock()->data.reset();
      conclude(known.lock(), pmix_error(PMIX_ERR_TIMEOUT));
    });
  }
  attempt(fetch);
}

void Fetches::serve_by(ServerProcess& server) {
  server_ = &server;
  for (const auto& [rank, fetches] : std::map(waiting_)) review(rank);
}

void Fetches::inherit(to_server::Legacy legacy) {
  legacy_ = std::move(legacy);
  while (!waiting_.empty()) review(waiting_.begin()->first);
}

void Fetches::review(Rank rank) {
  const auto fetches = waiting_.find(rank);
  if (fetches == waiting_.end()) return;
  for (const Waiting& fetch : std::set(fetches->second)) attempt(fetch);
}

void Fetches::attempt(const Waiting& fetch) {
  const Rank rank = fetch->rank;
  if (legacy_ && legacy_->contains(rank)) fetch->data = legacy_->at(rank);
  if (legacy_ || (server_ == nullptr && exited_.contains(rank))) return conclude(fetch, no_data(rank));
  if (server_ == nullptr) return;
  fetch->next_try.reset();
  server_->call(
      to_server::Provide{rank, fetch->question.key},
      [this, known = std::weak_ptr(fetch), had_exited = exited_.contains(rank)](const Result<Buffer>& answer) {
        const Waiting waiting = known.lock();
        if (!waiting) return;
        if (!answer.ok()) return conclude(waiting, answer.error());
        consider(waiting, decode<to_server::Provided>(answer.value().view()), had_exited);
      });
}

void Fetches::consider(const Waiting& fetch, to_server::Provided provided, bool was_last_chance) {
  fetch->data = std::move(provided.data);
  if (was_last_chance || (fetch->data && provided.has_key)) return conclude(fetch, no_data(fetch->rank));
  if (!fetch->data) return;
  const std::weak_ptr known(fetch);
  fetch->next_try = loop_.after(fetch->pause, [this, known] { attempt(known.lock()); });
  fetch->pause = std::min(2 * fetch->pause, longest_pause);
  if (fetch->deadline) return;
  fetch->deadline = loop_.after(patience_for_further_key, [this, known] {
    const Waiting overdue = known.lock();
    warn(services_,
         concat("a get has waited ", patience_for_further_key.count(), " s for the key '", overdue->question.key,
                "' in vain; PMIX_IMMEDIATE asks without waiting, and PMIX_TIMEOUT sets another limit"));
    conclude(overdue, no_data(overdue->rank));
  });
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): it may be the last owner.
void Fetches::conclude(Waiting fetch, const Error& if_no_data) {
  const auto fetches = waiting_.find(fetch->rank);
  fetches->second.erase(fetch);
  if (fetches->second.empty()) waiting_.erase(fetches);
  fetch->reply(fetch->data ? Result<Bytes>(std::move(*fetch->data)) : if_no_data);
}

}  // namespace muster::pmix
