#include "runtime/daemon/wire_up/fences.hpp"

#include <algorithm>

namespace muster::daemon {

namespace {

constexpr std::size_t most_early_bytes = std::size_t{1} << 30;
constexpr std::size_t early_step_overhead = 1024;
/// Far longer than any launch message is held up.
constexpr int timeouts_until_unknown = 10;
constexpr std::size_t most_forgotten_jobs = 64;

/// FNV-1a, which is the same on every host.
std::uint64_t key_of(const FenceSeries& series) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : encode(series)) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace

FenceGroup& Fences::group_of(const FenceSeries& series) {
  const auto key = key_of(series);
  return groups_.try_emplace(key, host_, key, series).first->second;
}

void Fences::begin(FenceGroup& group, FenceGroup::Fence fence) {
  group.begin(std::move(fence));
  start(group);
}

void Fences::set_roster(protocol::Roster roster) {
  roster_ = std::move(roster);
  for (auto& [key, group] : groups_) start(group);
}

void Fences::start(FenceGroup& group) {
  if (roster_) group.start(*roster_);
  if (!group.has_started() || !early_.contains(group.key())) return;
  for (auto& [header, payload] : take_early(group.key()).steps) group.receive(header, std::move(payload));
}

bool Fences::is_waiting(RankName rank) const {
  return std::ranges::any_of(groups_, [rank](const auto& entry) { return entry.second.is_waiting(rank); });
}

// ---- Steps

void Fences::receive(protocol::FenceStep step, Buffer payload) {
  if (std::ranges::count(forgotten_, step.job) > 0) return;
  const auto known = groups_.find(step.group);
  if (known == groups_.end() || !known->second.has_started())
    return keep_for_later(std::move(step), std::move(payload));
  known->second.receive(step.header, std::move(payload));
}

void Fences::keep_for_later(protocol::FenceStep step, Buffer payload) {
  const std::size_t cost = step.header.size() + payload.size() + early_step_overhead;
  if (early_bytes_ + cost > most_early_bytes) {
    const Error why("more than 1 GiB of fence data came before its fence had begun here", "put less data");
    if (FenceParticipants* job = host_.find(step.job)) return job->fail(why);
    return host_.registry.log("grpcomm").warn("dropped a message: ", why.cause());
  }
  EarlySteps& early = early_[step.group];
  if (early.steps.empty()) {
    early.job = step.job;
    early.expiry = host_.loop().after(timeouts_until_unknown * host_.overlay.identity().host_timeout,
                                      [this, key = step.group] { drop_if_unknown(key); });
  }
  early_bytes_ += cost;
  early.bytes += cost;
  early.steps.emplace_back(std::move(step.header), std::move(payload));
}

void Fences::drop_if_unknown(std::uint64_t key) {
  const JobId job = early_.at(key).job;
  if (host_.find(job) != nullptr) return;
  host_.registry.log("grpcomm").warn("dropped a message for an unknown group of job ", job);
  take_early(key);
}

Fences::EarlySteps Fences::take_early(std::uint64_t key) {
  EarlySteps early = std::move(early_.extract(key).mapped());
  early_bytes_ -= early.bytes;
  return early;
}

// ---- News

void Fences::stalled(const protocol::Stalled& stall) {
  auto is_local = [this](const Participants& part) { return host_.find(part.job) != nullptr; };
  auto is_forgotten = [this](const Participants& part) { return std::ranges::count(forgotten_, part.job) > 0; };
  const FenceSeries series{stall.component, stall.series, stall.who};
  // A group that was dropped with one of its jobs must not come back, since it would not know which fences it has
  // passed.
  if (std::ranges::any_of(stall.who, is_forgotten) && !groups_.contains(key_of(series))) return;
  if (std::ranges::any_of(stall.who, is_local)) group_of(series).stalled(stall);
}

void Fences::rank_exited(JobId job) {
  for (const auto& [key, group] : groups_) {
    if (group.involves(job)) group.blame_exited_participants();
  }
}

void Fences::ranks_lost(JobId job) {
  for (auto& [key, group] : groups_) {
    if (group.involves(job)) group.find_lost_ranks();
  }
}

void Fences::ranks_lost_elsewhere(JobId job, const IdSet& ranks) {
  host_.lost_elsewhere[job].insert(ranks);
  ranks_lost(job);
}

/// A parent may spawn and meet children for days, so a group is dropped with the first of its jobs, unless ranks here
/// still wait in it.
void Fences::forget_job(JobId job) {
  host_.jobs.erase(job);
  host_.lost_elsewhere.erase(job);
  forgotten_.push_front(job);
  if (forgotten_.size() > most_forgotten_jobs) forgotten_.pop_back();
  std::erase_if(groups_, [job](const auto& entry) {
    return entry.second.involves(job) && (entry.second.is_idle() || !entry.second.has_local_job());
  });
  for (auto& [key, group] : groups_) {
    if (group.involves(job)) group.forget_job(job);
  }
  for (auto early = early_.begin(); early != early_.end();) {
    if (const auto& [key, steps] = *early++; steps.job == job) take_early(key);
  }
}

}  // namespace muster::daemon
