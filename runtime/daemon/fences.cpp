#include "runtime/daemon/fences.hpp"

#include <algorithm>

#include "runtime/daemon/local_job.hpp"
#include "runtime/protocol/parameters.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::daemon {

using protocol::DaemonId;

namespace {

/// A fence that is this quick costs no message to the head.
constexpr Duration first_suspicion = std::chrono::milliseconds(50);
/// In case the first announcement was lost with a daemon.
constexpr Duration later_suspicion = std::chrono::seconds(5);
/// Lets steps that are under way arrive, and lets the head hear first of a host that has died.
constexpr Duration time_to_doom = std::chrono::seconds(1);
constexpr std::size_t most_early_bytes = std::size_t{1} << 30;
constexpr std::size_t early_step_overhead = 1024;
constexpr std::size_t released_jobs_remembered = 64;

/// FNV-1a, which is the same on every host.
std::uint64_t key_of(const std::string& component, const Fences::Who& who) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : encode(who) + component) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

IdSet taking_part(const Participants& participants, const IdSet& ranks) {
  return participants.ranks.empty() ? ranks : participants.ranks & ranks;
}

/// The head knows of that already, so it is no failure of its own. The status tells other members so.
Error needs_departed(const std::string& who) {
  return Error(concat("the fence needs ", who, ", which is gone"), {}, status::left_early);
}

bool is_known_to_head(const Error& why) { return why.status() == status::left_early; }

bool involves(const Fences::Who& who, JobId job) { return std::ranges::count(who, job, &Participants::job) > 0; }

IdSet daemons_of(const Participants& participants, const JobView& job) {
  if (participants.ranks.empty()) return job.layout().daemons;
  IdSet daemons;
  for (const Rank rank : participants.ranks) {
    if (rank >= job.size()) throw Error(concat("a fence names rank ", rank, " of a job of ", job.size()));
    daemons.insert(job.daemon_of(rank));
  }
  return daemons;
}

}  // namespace

struct Fences::Group {
  struct Operation {
    JobId caller = 0;
    std::optional<Bytes> data;
    Done done;
  };
  struct EarlyStep {
    Bytes header;
    Buffer payload;
  };

  std::uint64_t key = 0;
  /// Empty while only other daemons have spoken of the group; then `named_job` is all that is known.
  Who who;
  JobId named_job = 0;
  std::string component;
  /// The members, and those of them that have each job's participants.
  IdSet daemons;
  std::vector<IdSet> daemons_by_job;
  IdSet peers;

  /// The local ranks that wait in the next fence, and those in the fences that have begun.
  std::map<JobId, IdSet> entered;
  std::map<JobId, IdSet> inside;
  /// Fences are counted from 1. `awaited` is the last that someone, anywhere, is known to wait in.
  std::uint64_t begun = 0;
  std::uint64_t finished = 0;
  std::uint64_t awaited = 0;
  Duration last_finished{};

  std::vector<Operation> unstarted;
  std::vector<EarlyStep> early;
  std::size_t early_bytes = 0;
  std::unique_ptr<collective::Collectives> collectives;
  std::optional<Error> broken;
  Handle stall_timer;
  Handle doom_timer;
  Handle expiry;
};

Fences::Fences(mca::Registry& registry, overlay::Overlay& overlay, JobFinder find_job)
    : registry_(registry), overlay_(overlay), find_job_(std::move(find_job)) {}

Fences::~Fences() = default;

void Fences::clear() { groups_.clear(); }

Fences::Who Fences::canonical(Who who) {
  std::ranges::sort(who, {}, &Participants::job);
  Who merged;
  for (auto& next : who) {
    if (merged.empty() || merged.back().job != next.job) {
      merged.push_back(std::move(next));
    } else if (next.ranks.empty()) {
      merged.back().ranks = {};
    } else if (!merged.back().ranks.empty()) {
      merged.back().ranks.insert(next.ranks);
    }
  }
  return merged;
}

Fences::Group& Fences::group_of(const std::string& component, const Who& who) {
  const auto key = key_of(component, who);
  auto& group = groups_[key];
  if (!group) group = std::make_unique<Group>(Group{key});
  if (group->who.empty()) {
    group->who = who;
    group->component = component;
    group->expiry.reset();
  }
  return *group;
}

// ---- Running a fence

void Fences::entered(RankName rank, const std::string& component, const Who& who) {
  Group& group = group_of(component, who);
  group.entered[rank.job].insert(rank.rank);
  if (!group.stall_timer) watch_for_stall(group, first_suspicion);
}

void Fences::begin(LocalJob& caller, const std::string& component, const Who& who,
                   const std::vector<std::shared_ptr<const JobView>>& jobs, std::optional<Bytes> data, Done done) {
  Group& group = group_of(component, who);
  if (group.daemons.empty()) find_members(group, jobs);
  ++group.begun;
  group.inside = std::exchange(group.entered, {});
  if (!group.stall_timer) watch_for_stall(group, first_suspicion);
  if (!group.broken) group.broken = lost_participant(who);
  group.unstarted.push_back({caller.id(), std::move(data), std::move(done)});
  start_operations(group);
}

void Fences::find_members(Group& group, const std::vector<std::shared_ptr<const JobView>>& jobs) const {
  std::vector<IdSet> by_job;
  IdSet all;
  for (std::size_t index = 0; index < group.who.size(); ++index) {
    all.insert(by_job.emplace_back(daemons_of(group.who[index], *jobs.at(index))));
  }
  if (!all.contains(overlay_.tree().id())) throw Error("a fence was begun by a rank that takes no part in it");
  group.daemons = std::move(all);
  group.daemons_by_job = std::move(by_job);
}

void Fences::set_roster(protocol::Roster roster) {
  roster_ = std::move(roster);
  for (auto& group : groups_) start_operations(*group.second);
}

void Fences::start_operations(Group& group) {
  if (!roster_ || group.unstarted.empty()) return;
  if (!group.collectives) {
    // Jobs that fence together may have been given different parameters, so then none of theirs count.
    LocalJob* job = group.who.size() == 1 ? find_job_(group.who[0].job) : nullptr;
    auto ask = [missing = roster_->missing](const std::string& component) -> Refusal {
      auto gap = std::ranges::find(missing, component, &protocol::Roster::Gap::component);
      return gap == missing.end() ? Refusal() : concat("host ", gap->host, " does not have it");
    };
    group.collectives = std::make_unique<collective::Collectives>(job != nullptr ? job->registry() : registry_, ask);
    for (auto& step : std::exchange(group.early, {})) group.collectives->receive(step.header, std::move(step.payload));
    early_bytes_ -= std::exchange(group.early_bytes, 0);
  }
  if (group.broken) group.collectives->fail(group.key, *group.broken);

  const collective::Membership membership{group.key, group.daemons.size(),
                                          group.daemons.count_below(overlay_.tree().id()),
                                          std::bind_front(&Fences::send_step, this, std::ref(group))};
  for (auto& operation : std::exchange(group.unstarted, {})) {
    auto done = std::bind_front(&Fences::completed, this, std::ref(group), operation.caller, std::move(operation.done));
    if (operation.data) {
      group.collectives->allgather(membership, Buffer(std::move(*operation.data)), std::move(done));
    } else {
      group.collectives->barrier(membership, std::move(done));
    }
  }
}

void Fences::completed(Group& group, JobId caller, const Done& done, Result<std::vector<Buffer>> result) {
  group.last_finished = registry_.services().loop.now();
  if (++group.finished == group.begun) {
    group.inside.clear();
    if (group.entered.empty()) group.stall_timer.reset();
  }
  if (!result.ok() && !group.broken && !is_known_to_head(result.error())) report(group, result.error());
  if (find_job_(caller) != nullptr) done(std::move(result));
}

void Fences::send_step(Group& group, std::uint32_t member, Bytes header, Buffer payload) {
  const DaemonId peer = group.daemons[member];
  group.peers.insert(peer);
  std::size_t job = 0;
  while (!group.daemons_by_job[job].contains(peer)) ++job;
  const protocol::Note step = protocol::FenceStep{group.who[job].job, group.key, std::move(header)};
  if (peer == overlay_.tree().id()) return overlay_.tree().send(peer, protocol::write(step), std::move(payload));
  overlay_.side_links().send(peer, protocol::write(step), std::move(payload));
}

void Fences::receive(protocol::FenceStep step, Buffer payload) {
  if (std::ranges::count(released_, step.job) > 0) return;
  auto known = groups_.find(step.group);
  if (known != groups_.end() && known->second->collectives) {
    return known->second->collectives->receive(step.header, std::move(payload));
  }
  const std::size_t cost = step.header.size() + payload.size() + early_step_overhead;
  if (early_bytes_ + cost > most_early_bytes) {
    const Error why("more than 1 GiB of fence data came before its fence had begun here", "put less data");
    if (LocalJob* job = find_job_(step.job)) return job->fail(why);
    return registry_.log("grpcomm").warn("dropped a message: ", why.cause());
  }
  auto& group = groups_[step.group];
  if (!group) {
    // The step may have overtaken its job's launch message.
    group = std::make_unique<Group>(Group{step.group, {}, step.job});
    group->expiry =
        registry_.services().loop.after(registry_.parameters().duration(parameter::host_timeout),
                                        [this, key = step.group, job = step.job] { drop_if_unknown(key, job); });
  }
  early_bytes_ += cost;
  group->early_bytes += cost;
  group->early.push_back({std::move(step.header), std::move(payload)});
}

void Fences::drop_if_unknown(std::uint64_t key, JobId job) {
  if (find_job_(job) != nullptr) return;
  registry_.log("grpcomm").warn("dropped a message for an unknown group of job ", job);
  early_bytes_ -= groups_.at(key)->early_bytes;
  groups_.erase(key);
}

bool Fences::is_waiting(RankName rank) const {
  auto has = [rank](const std::map<JobId, IdSet>& ranks) {
    return ranks.contains(rank.job) && ranks.at(rank.job).contains(rank.rank);
  };
  return std::ranges::any_of(
      groups_, [&](const auto& group) { return has(group.second->entered) || has(group.second->inside); });
}

// ---- Fences that can never end

void Fences::watch_for_stall(Group& group, Duration delay) {
  group.stall_timer = registry_.services().loop.after(delay, [this, &group] {
    overlay_.tree().announce(encode(
        protocol::Stalled{group.who, group.finished + 1, group.component, has_waiter_with_one_component(group)}));
    watch_for_stall(group, later_suspicion);
  });
}

bool Fences::has_waiter_with_one_component(const Group& group) const {
  auto has_one = [&](const auto& waiting) {
    const LocalJob* job = find_job_(waiting.first);
    return job != nullptr && !(waiting.second & job->ranks_only_in(group.component)).empty();
  };
  return std::ranges::any_of(group.entered, has_one) || std::ranges::any_of(group.inside, has_one);
}

void Fences::stalled(const protocol::Stalled& stall) {
  if (std::ranges::none_of(stall.who, [this](const auto& part) { return find_job_(part.job) != nullptr; })) return;
  Group& group = group_of(stall.component, stall.who);
  group.awaited = std::max(group.awaited, stall.fence);
  find_deserters(group);
  if (!stall.is_waiters_only_component) return;
  for (const Participants& participants : stall.who) {
    if (LocalJob* job = find_job_(participants.job))
      job->awaited_in(stall.component, taking_part(participants, job->local_ranks()));
  }
}

void Fences::rank_exited(JobId job) {
  for (const auto& group : groups_) {
    if (involves(group.second->who, job)) find_deserters(*group.second);
  }
}

void Fences::find_deserters(const Group& group) {
  if (group.awaited <= group.begun) return;
  for (const Participants& participants : group.who) {
    LocalJob* job = find_job_(participants.job);
    if (job == nullptr) continue;
    IdSet gone = taking_part(participants, job->exited_ranks());
    if (group.entered.contains(participants.job)) gone.erase(group.entered.at(participants.job));
    job->deserted(gone);
  }
}

std::optional<Error> Fences::lost_participant(const Who& who) const {
  for (const Participants& participants : who) {
    const LocalJob* job = find_job_(participants.job);
    const IdSet lost = job == nullptr ? IdSet() : taking_part(participants, job->lost_ranks());
    if (!lost.empty()) return needs_departed(wording::ranks(lost));
  }
  return std::nullopt;
}

void Fences::ranks_lost(JobId job) {
  for (auto& [key, group] : groups_) {
    const auto why = involves(group->who, job) ? lost_participant(group->who) : std::nullopt;
    if (why) doom(*group, *why, time_to_doom);
  }
}

void Fences::job_released(JobId job) {
  released_.push_front(job);
  if (released_.size() > released_jobs_remembered) released_.pop_back();
  std::erase_if(groups_, [&](const auto& entry) {
    Group& group = *entry.second;
    if (group.who.empty() ? group.named_job != job : !involves(group.who, job)) return false;
    if (std::ranges::any_of(group.who, [this](const auto& part) { return find_job_(part.job) != nullptr; })) {
      doom(group, needs_departed(concat("job ", job)), time_to_doom);
      return false;
    }
    early_bytes_ -= group.early_bytes;
    return true;
  });
}

/// A step that was lost matters only to a fence that is open here, or that may still be open at its receiver.
bool Fences::may_miss_steps(const Group& group) const {
  const Duration time_to_notice = 2 * registry_.parameters().duration(parameter::host_timeout);
  return group.finished < group.begun || registry_.services().loop.now() < group.last_finished + time_to_notice;
}

void Fences::link_lost(DaemonId peer, const Error& why, Duration doubt) {
  for (auto& [key, group] : groups_) {
    if (!group->peers.contains(peer) || !may_miss_steps(*group)) continue;
    const LocalJob* job = find_job_(group->who[0].job);
    const bool named = job != nullptr && job->view().layout().daemons.contains(peer);
    const auto host = named ? job->view().host_name(job->view().layout().daemons.count_below(peer)) : "another host";
    doom(*group, Error(concat("lost its link to ", host, ": ", why.cause()), "check the network between the two"),
         std::max(doubt, time_to_doom));
  }
}

void Fences::tree_changed(const protocol::TreeChanged& change) {
  const bool moved = change.reattached.contains(overlay_.tree().id());
  for (auto& [key, group] : groups_) {
    for (const DaemonId peer : may_miss_steps(*group) ? group->peers : IdSet()) {
      if (change.reattached.contains(peer) == moved || !overlay_.side_links().used_tree_for(peer)) continue;
      doom(*group, Error("a host that relayed this job's fences was lost"), time_to_doom);
    }
  }
}

/// A reason that the head knows already displaces one that would be reported as a failure.
void Fences::doom(Group& group, const Error& why, Duration delay) {
  if (group.broken || (!is_known_to_head(why) && group.doom_timer)) return;
  group.doom_timer = registry_.services().loop.after(delay, [this, &group, why] {
    group.broken = why;
    if (!is_known_to_head(why)) report(group, why);
    if (group.collectives) group.collectives->fail(group.key, why);
  });
}

void Fences::report(const Group& group, const Error& why) {
  for (const Participants& participants : group.who) {
    if (LocalJob* job = find_job_(participants.job)) job->fail(why);
  }
}

}  // namespace muster::daemon
