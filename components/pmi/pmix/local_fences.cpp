#include "local_fences.hpp"

namespace muster::pmix {
namespace {

using State = LocalFences::Entry::State;

constexpr std::size_t most_queued_entries = 65536;

std::size_t count_among(const Participants& participants, const IdSet& ranks) {
  return participants.ranks.empty() ? ranks.size() : (participants.ranks & ranks).size();
}

/// Stands for libpmix's upcall and the ranks' requests behind it. A failure goes to those ranks directly, since libpmix
/// 5 tells only the first of a host's ranks that a fence has failed, and the others that it has succeeded.
class CombinedWaiter final : public LocalFences::Waiter {
 public:
  void answer(const LocalFences::Outcome& outcome) override {
    library->answer(outcome);
    for (const auto& rank : ranks) {
      if (!outcome.ok()) rank->answer(outcome);
    }
  }

  std::shared_ptr<Waiter> library;
  std::vector<std::shared_ptr<Waiter>> ranks;
};

}  // namespace

void LocalFences::add_job(const Job& job, ExtendedPmiServices& services) {
  const auto host = job.local_host();
  jobs_[job.id()] = {.services = &services, .size = job.size(), .ranks = host ? job.ranks_on(*host) : IdSet()};
}

void LocalFences::remove_job(JobId job) {
  jobs_.erase(job);
  for (auto& [key, fence] : fences_) {
    for (auto* entries : {&fence.entries, &fence.queued})
      entries->remove_if([job](const Entry& entry) { return entry.job == job; });
  }
  fail_if([job](const Fence& fence) {
    if (fence.carrier) return *fence.carrier == job;
    return std::ranges::count(fence.signature.who, job, &Participants::job) > 0;
  });
}

void LocalFences::ranks_lost(JobId job, const IdSet& ranks) {
  jobs_.at(job).lost.insert(ranks);
  // One that has begun may have ended well on other hosts, so it is left to the daemon.
  fail_if([&](const Fence& fence) {
    auto needs_them = [&](const Participants& some) { return some.job == job && count_among(some, ranks) > 0; };
    return !fence.carrier && std::ranges::any_of(fence.signature.who, needs_them);
  });
}

void LocalFences::fail_if(const std::function<bool(const Fence&)>& must_fail) {
  std::erase_if(fences_, [&](const auto& keyed) {
    if (!must_fail(keyed.second)) return false;
    for (const auto* entries : {&keyed.second.entries, &keyed.second.queued}) {
      for (const HeldEntry& entry : *entries) entry.waiter->answer(pmix_error(PMIX_ERR_UNREACH));
    }
    return true;
  });
}

// ---- Entering

pmix_status_t LocalFences::check(const FenceSignature& signature, const Entry& entry) const {
  bool includes_caller = false;
  for (const Participants& participants : signature.who) {
    const auto job = jobs_.find(participants.job);
    if (job == jobs_.end()) continue;
    if (count_among(participants, job->second.lost) > 0) return PMIX_ERR_UNREACH;
    if (participants.ranks.count_below(job->second.size) < participants.ranks.size()) return PMIX_ERR_BAD_PARAM;
    if (participants.job == entry.job) includes_caller = count_among(participants, entry.ranks) > 0;
  }
  return includes_caller ? PMIX_SUCCESS : PMIX_ERR_BAD_PARAM;
}

void LocalFences::enter(const FenceSignature& signature, Entry entry) {
  if (const auto status = check(signature, entry); status != PMIX_SUCCESS)
    return entry.waiter->answer(pmix_error(status));
  Bytes key = encode(signature);
  if (has_missed(key, entry)) {
    const bool passes = may_return(signature, entry);
    return entry.waiter->answer(passes ? Outcome(std::vector<Buffer>()) : pmix_error(PMIX_ERR_UNREACH));
  }
  const auto [place, is_new] = fences_.try_emplace(std::move(key));
  if (is_new) place->second.signature = signature;
  if (place->second.queued.size() == most_queued_entries)
    return entry.waiter->answer(pmix_error(PMIX_ERR_OUT_OF_RESOURCE));

  std::list<HeldEntry> newcomer;
  HeldEntry& held = newcomer.emplace_back(HeldEntry{std::move(entry)});
  if (held.limit != Duration()) held.deadline = loop_.now() + held.limit;
  admit(place, newcomer);
}

/// Whether the entry is the second try at a fence that has ended since the first try timed out. Forgets that fence, so
/// the rank's next entry is for a new one.
bool LocalFences::has_missed(const Bytes& key, const Entry& entry) {
  auto& missed = jobs_.at(entry.job).missed;
  const auto ranks = missed.find(key);
  if (ranks == missed.end() || (ranks->second & entry.ranks).empty()) return false;
  ranks->second.erase(entry.ranks);
  if (ranks->second.empty()) missed.erase(ranks);
  return true;
}

/// Moves the first entry of `from` into the fence, or into the queue for the next.
void LocalFences::admit(FenceIterator place, std::list<HeldEntry>& from) {
  Fence& fence = place->second;
  HeldEntry& entry = from.front();
  const JobId job = entry.job;
  const bool is_known = entry.state == State::from_library && replace_passed_on(fence, entry);
  start_timer(place, entry);

  IdSet& present = fence.present[job];
  if (std::ranges::any_of(entry.ranks, [&](Rank rank) { return present.contains(rank); }))
    return fence.queued.splice(fence.queued.end(), from, from.begin());
  if (fence.carrier && !may_return(fence.signature, entry)) {
    entry.waiter->answer(pmix_error(PMIX_ERR_UNREACH));
    return from.pop_front();
  }

  present.insert(entry.ranks);
  fence.entries.splice(fence.entries.end(), from, from.begin());
  if (!is_known && !entry.deadline) {
    for (const Rank rank : entry.ranks)
      jobs_.at(job).services->entered_series(rank, fence.signature.series, fence.signature.who);
  }
  advance(place, job);
}

/// Whether a rank that has timed out may come back to a fence that has begun, and whose data has already gone to the
/// other hosts. Warns of what the second try lacks.
bool LocalFences::may_return(const FenceSignature& signature, const Entry& entry) const {
  ExtendedPmiServices& services = *jobs_.at(entry.job).services;
  const bool is_group = !signature.series.empty();
  if (is_group) {
    warn(services, "a PMIx group that has timed out can be tried again only under another name");
  } else if (entry.data) {
    warn(services, "a fence that has timed out collects no new data on its second try; gets fetch what they lack");
  }
  return !is_group;
}

/// Lets libpmix's entry take the place of the requests that were passed on. Returns whether there were any.
bool LocalFences::replace_passed_on(Fence& fence, HeldEntry& entry) {
  IdSet ranks;
  const auto waiters = std::make_shared<CombinedWaiter>();
  fence.entries.remove_if([&](const HeldEntry& other) {
    if (other.job != entry.job || other.state != State::in_library) return false;
    ranks.insert(other.ranks);
    waiters->ranks.push_back(other.waiter);
    if (other.deadline) entry.deadline = std::min(*other.deadline, entry.deadline.value_or(*other.deadline));
    return true;
  });
  if (ranks.empty()) return false;
  fence.present[entry.job].erase(ranks);
  entry.ranks = std::move(ranks);
  waiters->library = std::exchange(entry.waiter, waiters);
  return true;
}

void LocalFences::start_timer(FenceIterator place, HeldEntry& entry) {
  if (!entry.deadline) return;
  entry.timer = loop_.after(*entry.deadline - loop_.now(), [this, place, &entry] { expire(place, entry); });
}

void LocalFences::expire(FenceIterator place, const HeldEntry& entry) {
  Fence& fence = place->second;
  entry.waiter->answer(pmix_error(PMIX_ERR_TIMEOUT));
  auto is_expired = [expired = &entry](const HeldEntry& other) { return &other == expired; };
  if (fence.queued.remove_if(is_expired) > 0) return;
  fence.present[entry.job].erase(entry.ranks);
  if (fence.carrier) fence.timed_out[entry.job].insert(entry.ranks);
  fence.entries.remove_if(is_expired);
  if (fence.entries.empty() && !fence.carrier) return finish(place, std::vector<Buffer>());
  admit_all(fence.signature, std::exchange(fence.queued, {}));
}

// ---- Beginning and ending

void LocalFences::advance(FenceIterator place, JobId job) {
  Fence& fence = place->second;
  auto is_complete = [&](const Participants& some) {
    const auto local = jobs_.find(some.job);
    return local == jobs_.end() || fence.present[some.job].size() == count_among(some, local->second.ranks);
  };
  if (fence.carrier || !is_complete(*std::ranges::find(fence.signature.who, job, &Participants::job))) return;
  if (pass_on(fence, job) || !std::ranges::all_of(fence.signature.who, is_complete)) return;
  if (std::ranges::count(fence.entries, State::in_library, &Entry::state) > 0) return;

  std::optional<Bytes> data;
  for (HeldEntry& entry : fence.entries) {
    if (!entry.data) continue;
    if (data) {
      data->append(*entry.data);
    } else {
      data = std::move(*entry.data);
    }
    entry.data.reset();
  }
  fence.carrier = job;
  jobs_.at(job).services->fence_in_series(
      fence.signature.series, fence.signature.who, std::move(data),
      [this, place](const Outcome& outcome) { finish(place, outcome.ok() ? outcome : pmix_error(PMIX_ERR_UNREACH)); });
}

/// Returns whether the job's requests have gone to libpmix, which must get all of them or none. Data that a fence does
/// not bring comes by direct modex.
bool LocalFences::pass_on(Fence& fence, JobId job) {
  auto is_fit = [job](const HeldEntry& entry) {
    return entry.job != job || (entry.state == State::for_library && entry.waiter->can_pass_on());
  };
  if (!std::ranges::all_of(fence.entries, is_fit)) return false;
  for (HeldEntry& entry : fence.entries) {
    if (entry.job != job) continue;
    entry.state = State::in_library;
    entry.timer.reset();
    entry.waiter->pass_on(false);
  }
  return true;
}

void LocalFences::library_answered(const FenceSignature& signature, const Waiter& waiter) {
  const auto place = fences_.find(encode(signature));
  if (place == fences_.end()) return;
  for (HeldEntry& entry : place->second.entries) {
    if (entry.waiter.get() != &waiter) continue;
    entry.state = State::ready;
    return advance(place, entry.job);
  }
}

void LocalFences::finish(FenceIterator place, const Outcome& outcome) {
  auto node = fences_.extract(place);
  Fence& fence = node.mapped();
  for (auto& [job, absent] : fence.timed_out) {
    absent.erase(fence.present[job]);
    if (outcome.ok() && !absent.empty() && jobs_.contains(job)) jobs_.at(job).missed[node.key()].insert(absent);
  }
  for (const HeldEntry& entry : fence.entries) entry.waiter->answer(outcome);
  admit_all(fence.signature, std::move(fence.queued));
}

void LocalFences::admit_all(const FenceSignature& signature, std::list<HeldEntry> entries) {
  while (!entries.empty()) {
    if (const auto status = check(signature, entries.front()); status != PMIX_SUCCESS) {
      entries.front().waiter->answer(pmix_error(status));
      entries.pop_front();
    } else {
      admit(fences_.try_emplace(encode(signature), signature).first, entries);
    }
  }
}

void LocalFences::pass_all_on(JobId job) {
  for (auto& [key, fence] : fences_) {
    auto pass = [job](const HeldEntry& entry) {
      const bool is_held = entry.job == job && entry.state != State::in_library && entry.waiter->can_pass_on();
      if (is_held) entry.waiter->pass_on(true);
      return is_held;
    };
    if (!fence.carrier && fence.entries.remove_if(pass) > 0) fence.present.erase(job);
    fence.queued.remove_if(pass);
  }
}

}  // namespace muster::pmix
