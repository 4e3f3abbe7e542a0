#include "fences.hpp"

namespace muster::pmix {
namespace {

constexpr std::size_t most_later_entries = 65536;

std::size_t count_among(const Participants& participants, const IdSet& ranks) {
  return participants.ranks.empty() ? ranks.size() : (participants.ranks & ranks).size();
}

void answer_entry(const Fences::Entry& entry, pmix_status_t status) {
  if (const auto client = entry.client.lock()) client->answer(entry.tag, status);
}

}  // namespace

void Fences::add_job(const Job& job, PmiServices& services) {
  const auto host = job.local_host();
  jobs_[job.id()] = {.services = &services, .size = job.size(), .ranks = host ? job.ranks_on(*host) : IdSet()};
}

void Fences::remove_job(JobId job) {
  jobs_.erase(job);
  fail_if([job](const Fence& fence) {
    if (fence.carrier) return *fence.carrier == job;
    return std::ranges::count(fence.who, job, &Participants::job) > 0;
  });
}

void Fences::ranks_lost(JobId job, const IdSet& ranks) {
  jobs_.at(job).lost.insert(ranks);
  // One that has started may have ended well on other hosts, so it is left to the daemon.
  fail_if([this](const Fence& fence) {
    return !fence.carrier && check(fence.who, fence.entries.begin()->second.rank) != PMIX_SUCCESS;
  });
}

void Fences::enter(const Who& who, Entry entry) {
  const RankName caller = entry.rank;
  if (const auto status = check(who, caller); status != PMIX_SUCCESS) return answer_entry(entry, status);

  const Bytes key = encode(who);
  Fence& fence = fences_[key];
  if (fence.entries.empty()) fence.who = who;
  if (fence.carrier || fence.entries.contains({caller.job, caller.rank})) {
    if (fence.later.size() == most_later_entries) return answer_entry(entry, PMIX_ERR_OUT_OF_RESOURCE);
    return fence.later.push_back(std::move(entry));
  }
  fence.entries[{caller.job, caller.rank}] = std::move(entry);
  jobs_.at(caller.job).services->entered_fence(caller.rank, who);
  if (fence.entries.size() == local_count(who)) start(key, fence, caller.job);
}

pmix_status_t Fences::check(const Who& who, RankName caller) const {
  bool includes_caller = false;
  for (const Participants& participants : who) {
    const auto job = jobs_.find(participants.job);
    if (job == jobs_.end()) continue;
    if (count_among(participants, job->second.lost) > 0) return PMIX_ERR_UNREACH;
    if (participants.ranks.count_below(job->second.size) < participants.ranks.size()) return PMIX_ERR_BAD_PARAM;
    if (participants.job == caller.job)
      includes_caller = participants.ranks.empty() || participants.ranks.contains(caller.rank);
  }
  return includes_caller ? PMIX_SUCCESS : PMIX_ERR_BAD_PARAM;
}

std::size_t Fences::local_count(const Who& who) const {
  std::size_t count = 0;
  for (const Participants& participants : who) {
    if (const auto job = jobs_.find(participants.job); job != jobs_.end())
      count += count_among(participants, job->second.ranks);
  }
  return count;
}

void Fences::start(const Bytes& key, Fence& fence, JobId carrier) {
  fence.carrier = carrier;
  // Data that a fence does not bring is fetched when a rank asks for it.
  const bool has_data = fence.who.size() == 1 && std::ranges::any_of(fence.entries, [](const auto& entry) {
                          return entry.second.collects_data;
                        });
  if (has_data &&
      std::ranges::none_of(fence.entries, [](const auto& entry) { return entry.second.client.expired(); })) {
    for (auto& [rank, entry] : fence.entries) entry.client.lock()->forward(entry.tag, std::move(entry.request));
    return;
  }
  jobs_.at(carrier).services->fence(fence.who, has_data ? std::optional(Bytes()) : std::nullopt,
                                    [this, key](const Result<std::vector<Buffer>>& outcome) {
                                      finish(key, outcome.ok() ? PMIX_SUCCESS : PMIX_ERR_UNREACH);
                                    });
}

void Fences::library_finished(const Who& who) { finish(encode(who), std::nullopt); }

void Fences::finish(const Bytes& key, std::optional<pmix_status_t> status) {
  const auto node = fences_.extract(key);
  if (!node) return;
  Fence& fence = node.mapped();
  if (status) {
    for (const auto& [rank, entry] : fence.entries) answer_entry(entry, *status);
  }
  for (Entry& entry : fence.later) enter(fence.who, std::move(entry));
}

void Fences::fail_if(const std::function<bool(const Fence&)>& is_doomed) {
  std::erase_if(fences_, [&](const auto& keyed) {
    const Fence& fence = keyed.second;
    if (!is_doomed(fence)) return false;
    for (const auto& [rank, entry] : fence.entries) answer_entry(entry, PMIX_ERR_UNREACH);
    for (const Entry& entry : fence.later) answer_entry(entry, PMIX_ERR_UNREACH);
    return true;
  });
}

}  // namespace muster::pmix
