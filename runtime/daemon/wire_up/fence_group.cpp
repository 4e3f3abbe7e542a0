#include "runtime/daemon/wire_up/fence_group.hpp"

#include <algorithm>

#include "runtime/daemon/job/local_job.hpp"
#include "runtime/parameters/all.hpp"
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

IdSet taking_part(const Participants& participants, const IdSet& ranks) {
  return participants.ranks.empty() ? ranks : participants.ranks & ranks;
}

IdSet ranks_of(JobId job, const std::vector<RankName>& names) {
  IdSet ranks;
  for (const RankName name : names) {
    if (name.job == job) ranks.insert(name.rank);
  }
  return ranks;
}

IdSet daemons_of(const Participants& participants, const JobView& job) {
  if (participants.ranks.empty()) return job.layout().daemons;
  IdSet daemons;
  for (const Rank rank : participants.ranks) {
    if (rank >= job.size()) throw Error(concat("a fence names rank ", rank, " of a job of ", job.size()));
    daemons.insert(job.daemon_of(rank));
  }
  return daemons;
}

/// The head knows of that already, so it is no failure of its own. The status tells other members so.
Error needs_departed(const std::string& who) {
  return Error(concat("the fence needs ", who, ", which is gone"), {}, status::left_early);
}

bool is_known_to_head(const Error& why) { return why.status() == status::left_early; }

}  // namespace

FenceGroup::FenceGroup(Site& site, std::uint64_t key, std::string component, Who who)
    : site_(site), key_(key), component_(std::move(component)), who_(std::move(who)) {}

bool FenceGroup::involves(JobId job) const { return std::ranges::count(who_, job, &Participants::job) > 0; }

bool FenceGroup::is_waiting(RankName rank) const {
  auto is_it = [rank](RankName other) { return other.job == rank.job && other.rank == rank.rank; };
  return std::ranges::any_of(entered_, is_it) || std::ranges::any_of(inside_, is_it);
}

bool FenceGroup::has_local_job() const {
  return std::ranges::any_of(who_, [this](const Participants& part) { return site_.find_job(part.job) != nullptr; });
}

// ---- Running a fence

void FenceGroup::enter(RankName rank) {
  if (is_idle()) watch_for_stall();
  entered_.push_back(rank);
}

void FenceGroup::begin(Fence fence) {
  if (is_idle()) watch_for_stall();
  ++begun_;
  inside_.swap(entered_);
  entered_.clear();
  if (!broken_) broken_ = lost_participant();
  fence.began = site_.overlay.uptime();
  unstarted_.push_back(std::move(fence));
}

void FenceGroup::find_members(const Views& jobs) {
  if (!daemons_.empty()) return;
  std::vector<IdSet> by_job;
  IdSet all;
  for (std::size_t index = 0; index < who_.size(); ++index)
    all.insert(by_job.emplace_back(daemons_of(who_[index], *jobs.at(index))));
  if (!all.contains(site_.tree().id())) throw Error("a fence was begun by a rank that takes no part in it");
  daemons_ = std::move(all);
  daemons_by_job_ = std::move(by_job);
}

void FenceGroup::start(const protocol::Roster& roster) {
  if (unstarted_.empty()) return;
  if (!collectives_) open_collectives(roster);
  if (broken_) collectives_->fail(key_, *broken_);
  const collective::Membership membership{key_, daemons_.size(), daemons_.count_below(site_.tree().id()),
                                          [this](std::uint32_t member, Bytes header, Buffer payload) {
                                            send_step(member, std::move(header), std::move(payload));
                                          }};
  for (Fence& fence : unstarted_) {
    auto data = std::exchange(fence.data, std::nullopt);
    auto done = std::bind_front(&FenceGroup::completed, this, std::move(fence));
    data ? collectives_->allgather(membership, Buffer(std::move(*data)), std::move(done))
         : collectives_->barrier(membership, std::move(done));
  }
  unstarted_.clear();
}

void FenceGroup::open_collectives(const protocol::Roster& roster) {
  // Jobs that fence together may have been given different parameters, so then none of theirs count.
  const LocalJob* job = who_.size() == 1 ? site_.find_job(who_[0].job) : nullptr;
  auto ask = [missing = roster.missing](const std::string& component) -> Refusal {
    auto gap = std::ranges::find(missing, component, &protocol::Roster::Gap::component);
    return gap == missing.end() ? Refusal() : concat("host ", gap->host, " does not have it");
  };
  collectives_ = std::make_unique<collective::Collectives>(job != nullptr ? job->registry() : site_.registry, ask);
}

void FenceGroup::send_step(std::uint32_t member, Bytes header, Buffer payload) {
  const DaemonId peer = daemons_[member];
  if (!peers_.contains(peer)) peers_.insert(peer);
  std::size_t job = 0;
  while (!daemons_by_job_[job].contains(peer)) ++job;
  const protocol::Note step = protocol::FenceStep{who_[job].job, key_, std::move(header)};
  site_.overlay.side_links().send(peer, protocol::write(step), std::move(payload));
}

void FenceGroup::completed(const Fence& fence, collective::Outcome outcome) {
  last_finished_ = site_.overlay.uptime();
  if (++finished_ == begun_) inside_.clear();
  if (!outcome.ok() && !broken_ && !is_known_to_head(outcome.error())) report(outcome.error());
  LocalJob* caller = site_.find_job(fence.caller);
  if (caller == nullptr) return;
  caller->timeline().add_fence(fence.began, last_finished_);
  fence.done(std::move(outcome));
}

// ---- Ranks that will never come

void FenceGroup::watch_for_stall() {
  next_suspicion_ = site_.loop().now() + first_suspicion;
  if (!stall_timer_ || stall_check_due_ > next_suspicion_) check_for_stall_when_due();
}

void FenceGroup::check_for_stall_when_due() {
  stall_check_due_ = next_suspicion_;
  stall_timer_ = site_.loop().after(next_suspicion_ - site_.loop().now(), [this] {
    if (is_idle()) return stall_timer_.reset();
    if (stall_check_due_ == next_suspicion_) {
      site_.tree().announce(
          encode(protocol::Stalled{who_, finished_ + 1, component_, has_waiter_with_one_component()}));
      next_suspicion_ = site_.loop().now() + later_suspicion;
    }
    check_for_stall_when_due();
  });
}

bool FenceGroup::has_waiter_with_one_component() const {
  return std::ranges::any_of(who_, [this](const Participants& participants) {
    const LocalJob* job = site_.find_job(participants.job);
    IdSet waiting = ranks_of(participants.job, entered_);
    waiting.insert(ranks_of(participants.job, inside_));
    return job != nullptr && !(waiting & job->attendance().only_in(component_)).empty();
  });
}

void FenceGroup::stalled(const protocol::Stalled& stall) {
  awaited_ = std::max(awaited_, stall.fence);
  find_deserters();
  if (!stall.is_waiters_only_component) return;
  for (const Participants& participants : who_) {
    if (LocalJob* job = site_.find_job(participants.job))
      job->awaited_in(component_, taking_part(participants, job->local_ranks()));
  }
}

void FenceGroup::find_deserters() const {
  if (awaited_ <= begun_) return;
  for (const Participants& participants : who_) {
    LocalJob* job = site_.find_job(participants.job);
    if (job == nullptr) continue;
    IdSet gone = taking_part(participants, job->exited_ranks());
    gone.erase(ranks_of(participants.job, entered_));
    job->deserted(gone);
  }
}

std::optional<Error> FenceGroup::lost_participant() const {
  for (const Participants& participants : who_) {
    const LocalJob* job = site_.find_job(participants.job);
    if (job == nullptr || job->lost_ranks().empty()) continue;
    if (const IdSet lost = taking_part(participants, job->lost_ranks()); !lost.empty())
      return needs_departed(wording::ranks(lost));
  }
  return std::nullopt;
}

void FenceGroup::find_lost_ranks() {
  if (const auto why = lost_participant()) doom(*why, time_to_doom);
}

void FenceGroup::job_released(JobId job) { doom(needs_departed(concat("job ", job)), time_to_doom); }

// ---- Steps that will never come

/// A step that was lost matters only to a fence that is open here, or that may still be open at its receiver.
bool FenceGroup::may_miss_steps() const {
  const Duration time_to_notice = 2 * site_.registry.parameters().duration(parameter::host_timeout);
  return finished_ < begun_ || site_.overlay.uptime() < last_finished_ + time_to_notice;
}

void FenceGroup::link_lost(DaemonId peer, const Error& why, Duration doubt) {
  if (!peers_.contains(peer) || !may_miss_steps()) return;
  const LocalJob* job = site_.find_job(who_[0].job);
  const bool named = job != nullptr && job->view().layout().daemons.contains(peer);
  const auto host = named ? job->view().host_name(job->view().layout().daemons.count_below(peer)) : "another host";
  doom(Error(concat("lost its link to ", host, ": ", why.cause()), "check the network between the two"),
       std::max(doubt, time_to_doom));
}

void FenceGroup::tree_changed(const protocol::TreeChanged& change) {
  if (!may_miss_steps()) return;
  const bool moved = change.reattached.contains(site_.tree().id());
  for (const DaemonId peer : peers_) {
    if (change.reattached.contains(peer) != moved && site_.overlay.side_links().used_tree_for(peer))
      return doom(Error("a host that relayed this job's fences was lost"), time_to_doom);
  }
}

/// A reason that the head knows already displaces one that would be reported as a failure.
void FenceGroup::doom(const Error& why, Duration delay) {
  if (broken_ || (!is_known_to_head(why) && doom_timer_)) return;
  doom_timer_ = site_.loop().after(delay, [this, why] {
    broken_ = why;
    if (!is_known_to_head(why)) report(why);
    if (collectives_) collectives_->fail(key_, why);
  });
}

void FenceGroup::report(const Error& why) const {
  for (const Participants& participants : who_) {
    if (LocalJob* job = site_.find_job(participants.job)) job->fail(why);
  }
}

}  // namespace muster::daemon
