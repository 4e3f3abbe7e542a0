#include "fences.hpp"

namespace muster::pmix {
namespace {

using State = Fences::Entry::State;

constexpr std::size_t most_later_entries = 65536;

std::size_t count_among(const Participants& participants, const IdSet& ranks) {
  return participants.ranks.empty() ? ranks.size() : (participants.ranks & ranks).size();
}

/// libpmix 5 tells only the first of a host's ranks that a fence has failed, and the others that it has succeeded.
class LibraryAndItsRanks final : public Fences::Waiter {
 public:
  void answer(const Fences::Outcome& outcome) override {
    library->answer(outcome);
    for (const auto& rank : ranks) {
      if (!outcome.ok()) rank->answer(outcome);
    }
  }

  std::shared_ptr<Waiter> library;
  std::vector<std::shared_ptr<Waiter>> ranks;
};

}  // namespace

void Fences::add_job(const Job& job, ExtendedPmiServices& services) {
  const auto host = job.local_host();
  jobs_[job.id()] = {.services = &services, .size = job.size(), .ranks = host ? job.ranks_on(*host) : IdSet()};
}

void Fences::remove_job(JobId job) {
  jobs_.erase(job);
  for (auto& [key, fence] : fences_) {
    for (auto* entries : {&fence.entries, &fence.later})
      entries->remove_if([job](const Entry& entry) { return entry.job == job; });
  }
  fail_if([job](const Fence& fence) {
    if (fence.carrier) return *fence.carrier == job;
    return std::ranges::count(fence.meeting.who, job, &Participants::job) > 0;
  });
}

void Fences::ranks_lost(JobId job, const IdSet& ranks) {
  jobs_.at(job).lost.insert(ranks);
  // One that has begun may have ended well on other hosts, so it is left to the daemon.
  fail_if([&](const Fence& fence) {
    auto needs_them = [&](const Participants& some) { return some.job == job && count_among(some, ranks) > 0; };
    return !fence.carrier && std::ranges::any_of(fence.meeting.who, needs_them);
  });
}

void Fences::fail_if(const std::function<bool(const Fence&)>& is_doomed) {
  std::erase_if(fences_, [&](const auto& keyed) {
    if (!is_doomed(keyed.second)) return false;
    for (const auto* entries : {&keyed.second.entries, &keyed.second.later}) {
      for (const Held& entry : *entries) entry.waiter->answer(pmix_error(PMIX_ERR_UNREACH));
    }
    return true;
  });
}

// ---- Entering

pmix_status_t Fences::check(const Meeting& meeting, const Entry& entry) const {
  bool includes_caller = false;
  for (const Participants& participants : meeting.who) {
    const auto job = jobs_.find(participants.job);
    if (job == jobs_.end()) continue;
    if (count_among(participants, job->second.lost) > 0) return PMIX_ERR_UNREACH;
    if (participants.ranks.count_below(job->second.size) < participants.ranks.size()) return PMIX_ERR_BAD_PARAM;
    if (participants.job == entry.job) includes_caller = count_among(participants, entry.ranks) > 0;
  }
  return includes_caller ? PMIX_SUCCESS : PMIX_ERR_BAD_PARAM;
}

void Fences::enter(const Meeting& meeting, Entry entry) {
  if (const auto status = check(meeting, entry); status != PMIX_SUCCESS)
    return entry.waiter->answer(pmix_error(status));
  Bytes key = encode(meeting);
  if (has_missed(key, entry)) {
    const bool passes = may_return(meeting, entry);
    return entry.waiter->answer(passes ? Outcome(std::vector<Buffer>()) : pmix_error(PMIX_ERR_UNREACH));
  }
  const auto [place, is_new] = fences_.try_emplace(std::move(key));
  if (is_new) place->second.meeting = meeting;
  if (place->second.later.size() == most_later_entries)
    return entry.waiter->answer(pmix_error(PMIX_ERR_OUT_OF_RESOURCE));

  std::list<Held> newcomer;
  Held& held = newcomer.emplace_back(Held{std::move(entry)});
  if (held.limit != Duration()) held.deadline = loop_.now() + held.limit;
  admit(place, newcomer);
}

/// Whether this is the second try at a fence that has ended since the first timed out. That is true only once.
bool Fences::has_missed(const Bytes& key, const Entry& entry) {
  auto& missed = jobs_.at(entry.job).missed;
  const auto ranks = missed.find(key);
  if (ranks == missed.end() || (ranks->second & entry.ranks).empty()) return false;
  ranks->second.erase(entry.ranks);
  if (ranks->second.empty()) missed.erase(ranks);
  return true;
}

/// Moves the first of `from` into the fence, or else among those for later.
void Fences::admit(Place place, std::list<Held>& from) {
  Fence& fence = place->second;
  Held& entry = from.front();
  const JobId job = entry.job;
  const bool is_known = entry.state == State::from_library && replace_passed_on(fence, entry);
  start_timer(place, entry);

  IdSet& present = fence.present[job];
  if (std::ranges::any_of(entry.ranks, [&](Rank rank) { return present.contains(rank); }))
    return fence.later.splice(fence.later.end(), from, from.begin());
  if (fence.carrier && !may_return(fence.meeting, entry)) {
    entry.waiter->answer(pmix_error(PMIX_ERR_UNREACH));
    return from.pop_front();
  }

  present.insert(entry.ranks);
  fence.entries.splice(fence.entries.end(), from, from.begin());
  if (!is_known && !entry.deadline) {
    for (const Rank rank : entry.ranks)
      jobs_.at(job).services->entered_series(rank, fence.meeting.series, fence.meeting.who);
  }
  advance(place, job);
}

/// A rank whose time ran out comes back to a fence that has begun, and whose data has gone to the other hosts.
bool Fences::may_return(const Meeting& meeting, const Entry& entry) const {
  ExtendedPmiServices& services = *jobs_.at(entry.job).services;
  const bool is_group = !meeting.series.empty();
  if (is_group) {
    warn(services, "a PMIx group that has timed out can be tried again only under another name");
  } else if (entry.data) {
    warn(services, "a fence that has timed out collects no new data on its second try; gets fetch what they lack");
  }
  return !is_group;
}

/// Returns whether there were any.
bool Fences::replace_passed_on(Fence& fence, Held& entry) {
  IdSet ranks;
  const auto waiters = std::make_shared<LibraryAndItsRanks>();
  fence.entries.remove_if([&](const Held& other) {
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

void Fences::start_timer(Place place, Held& entry) {
  if (!entry.deadline) return;
  entry.timer = loop_.after(*entry.deadline - loop_.now(), [this, place, &entry] { expire(place, entry); });
}

void Fences::expire(Place place, const Held& entry) {
  Fence& fence = place->second;
  entry.waiter->answer(pmix_error(PMIX_ERR_TIMEOUT));
  auto is_it = [it = &entry](const Held& other) { return &other == it; };
  if (fence.later.remove_if(is_it) > 0) return;
  fence.present[entry.job].erase(entry.ranks);
  if (fence.carrier) fence.timed_out[entry.job].insert(entry.ranks);
  fence.entries.remove_if(is_it);
  if (fence.entries.empty() && !fence.carrier) return finish(place, std::vector<Buffer>());
  admit_all(fence.meeting, std::exchange(fence.later, {}));
}

// ---- Beginning and ending

void Fences::advance(Place place, JobId job) {
  Fence& fence = place->second;
  auto is_complete = [&](const Participants& some) {
    const auto local = jobs_.find(some.job);
    return local == jobs_.end() || fence.present[some.job].size() == count_among(some, local->second.ranks);
  };
  if (fence.carrier || !is_complete(*std::ranges::find(fence.meeting.who, job, &Participants::job))) return;
  if (pass_on(fence, job) || !std::ranges::all_of(fence.meeting.who, is_complete)) return;
  if (std::ranges::count(fence.entries, State::in_library, &Entry::state) > 0) return;

  std::optional<Bytes> data;
  for (Held& entry : fence.entries) {
    if (entry.data) data ? data->append(*entry.data) : data.emplace(std::move(*entry.data));
    entry.data.reset();
  }
  fence.carrier = job;
  jobs_.at(job).services->fence_in_series(
      fence.meeting.series, fence.meeting.who, std::move(data),
      [this, place](const Outcome& outcome) { finish(place, outcome.ok() ? outcome : pmix_error(PMIX_ERR_UNREACH)); });
}

/// libpmix must get all of the job's requests or none. Data that a fence does not bring is fetched on demand.
bool Fences::pass_on(Fence& fence, JobId job) {
  auto is_fit = [job](const Held& entry) {
    return entry.job != job || (entry.state == State::for_library && entry.waiter->can_pass_on());
  };
  if (!std::ranges::all_of(fence.entries, is_fit)) return false;
  for (Held& entry : fence.entries) {
    if (entry.job != job) continue;
    entry.state = State::in_library;
    entry.timer.reset();
    entry.waiter->pass_on(false);
  }
  return true;
}

void Fences::library_answered(const Meeting& meeting, const Waiter& waiter) {
  const auto place = fences_.find(encode(meeting));
  if (place == fences_.end()) return;
  for (Held& entry : place->second.entries) {
    if (entry.waiter.get() != &waiter) continue;
    entry.state = State::ready;
    return advance(place, entry.job);
  }
}

void Fences::finish(Place place, const Outcome& outcome) {
  auto node = fences_.extract(place);
  Fence& fence = node.mapped();
  for (auto& [job, absent] : fence.timed_out) {
    absent.erase(fence.present[job]);
    if (outcome.ok() && !absent.empty() && jobs_.contains(job)) jobs_.at(job).missed[node.key()].insert(absent);
  }
  for (const Held& entry : fence.entries) entry.waiter->answer(outcome);
  admit_all(fence.meeting, std::move(fence.later));
}

void Fences::admit_all(const Meeting& meeting, std::list<Held> entries) {
  while (!entries.empty()) {
    if (const auto status = check(meeting, entries.front()); status != PMIX_SUCCESS) {
      entries.front().waiter->answer(pmix_error(status));
      entries.pop_front();
    } else {
      admit(fences_.try_emplace(encode(meeting), meeting).first, entries);
    }
  }
}

void Fences::pass_all_on(JobId job) {
  for (auto& [key, fence] : fences_) {
    auto pass = [job](const Held& entry) {
      const bool is_held = entry.job == job && entry.state != State::in_library && entry.waiter->can_pass_on();
      if (is_held) entry.waiter->pass_on(true);
      return is_held;
    };
    if (!fence.carrier && fence.entries.remove_if(pass) > 0) fence.present.erase(job);
    fence.later.remove_if(pass);
  }
}

}  // namespace muster::pmix
