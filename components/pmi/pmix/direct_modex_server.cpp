#include "direct_modex_server.hpp"

namespace muster::pmix {
namespace {

/// How long a get with no limit of its own waits for a rank that has committed only other keys. The asking program may
/// just be testing whether the key is there, while the owner waits for that program.
constexpr std::chrono::seconds patience_for_further_key{10};
/// libpmix reports only a rank's first commit, so it is polled for later ones, ever more rarely.
constexpr Duration first_pause = std::chrono::milliseconds(1);
constexpr Duration longest_pause = std::chrono::milliseconds(200);

Error no_data(Rank rank) { return pmix_error(PMIX_ERR_NOT_FOUND, concat("rank ", rank, " left no data")); }

}  // namespace

void DirectModexServer::add(Rank rank, Query query, PmiServices::Reply<Bytes> reply) {
  const auto fetch = std::make_shared<Fetch>(rank, std::move(query), std::move(reply), first_pause);
  waiting_[rank].insert(fetch);
  if (fetch->query.limit != Duration()) {
    fetch->deadline = loop_.after(fetch->query.limit, [this, known = std::weak_ptr(fetch)] {
      known.lock()->data.reset();
      conclude(known.lock(), pmix_error(PMIX_ERR_TIMEOUT));
    });
  }
  attempt(fetch);
}

void DirectModexServer::serve_by(ServerProcess& server) {
  server_ = &server;
  for (const auto& [rank, fetches] : std::map(waiting_)) retry(rank);
}

void DirectModexServer::serve_from(to_server::FinalModex modex) {
  final_modex_ = std::move(modex);
  while (!waiting_.empty()) retry(waiting_.begin()->first);
}

void DirectModexServer::retry(Rank rank) {
  const auto fetches = waiting_.find(rank);
  if (fetches == waiting_.end()) return;
  for (const FetchPointer& fetch : std::set(fetches->second)) attempt(fetch);
}

void DirectModexServer::attempt(const FetchPointer& fetch) {
  const Rank rank = fetch->rank;
  if (final_modex_ && final_modex_->contains(rank)) fetch->data = final_modex_->at(rank);
  if (final_modex_ || (server_ == nullptr && exited_.contains(rank))) return conclude(fetch, no_data(rank));
  if (server_ == nullptr) return;
  fetch->next_try.reset();
  server_->call(
      to_server::GetModex{rank, fetch->query.key},
      [this, known = std::weak_ptr(fetch), had_exited = exited_.contains(rank)](const Result<Buffer>& answer) {
        const FetchPointer waiting = known.lock();
        if (!waiting) return;
        if (!answer.ok()) return conclude(waiting, answer.error());
        take_modex(waiting, decode<to_server::Modex>(answer.value().view()), had_exited);
      });
}

/// If the rank `had_exited` before the server was asked, no commit can follow, and this answer is the last.
void DirectModexServer::take_modex(const FetchPointer& fetch, to_server::Modex modex, bool had_exited) {
  fetch->data = std::move(modex.data);
  if (had_exited || (fetch->data && modex.has_key)) return conclude(fetch, no_data(fetch->rank));
  if (!fetch->data) return;
  const std::weak_ptr known(fetch);
  fetch->next_try = loop_.after(fetch->pause, [this, known] { attempt(known.lock()); });
  fetch->pause = std::min(2 * fetch->pause, longest_pause);
  if (fetch->deadline) return;
  fetch->deadline = loop_.after(patience_for_further_key, [this, known] {
    const FetchPointer overdue = known.lock();
    warn(services_,
         concat("a get has waited ", patience_for_further_key.count(), " s for the key '", overdue->query.key,
                "' in vain; PMIX_IMMEDIATE asks without waiting, and PMIX_TIMEOUT sets another limit"));
    conclude(overdue, no_data(overdue->rank));
  });
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): it may be the last owner.
void DirectModexServer::conclude(FetchPointer fetch, const Error& if_no_data) {
  const auto fetches = waiting_.find(fetch->rank);
  fetches->second.erase(fetch);
  if (fetches->second.empty()) waiting_.erase(fetches);
  fetch->reply(fetch->data ? Result<Bytes>(std::move(*fetch->data)) : if_no_data);
}

}  // namespace muster::pmix
