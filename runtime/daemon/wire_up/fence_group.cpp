#include "runtime/daemon/wire_up/fence_group.hpp"

#include <algorithm>

#include "runtime/protocol/wording.hpp"

namespace muster::daemon {

using protocol::DaemonId;

namespace {

/// A fence that is this quick costs no message to the head.
constexpr Duration time_until_stall = std::chrono::milliseconds(50);
/// A rank that is lost may have passed the fence that is open here. Its host's steps get this long to arrive.
constexpr Duration time_for_last_steps = std::chrono::seconds(1);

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

/// The head knows who is gone, so such a fence is not reported as a further failure. The error's kind tells the other
/// daemons the same.
Error needs_departed(const std::string& who) {
  return Error(concat("the fence needs ", who, ", which is gone"), {}, status::left_early);
}

bool is_known_to_head(const Error& why) { return why.kind() == Error::Kind::left_early; }

}  // namespace

FenceGroup::FenceGroup(FenceHost& host, std::uint64_t key, FenceSeries series)
    : host_(host),
      key_(key),
      component_(std::move(series.component)),
      series_(std::move(series.name)),
      who_(std::move(series.who)) {}

bool FenceGroup::involves(JobId job) const { return std::ranges::count(who_, job, &Participants::job) > 0; }

bool FenceGroup::is_waiting(RankName rank) const {
  auto is_it = [rank](RankName other) { return other.job == rank.job && other.rank == rank.rank; };
  return std::ranges::any_of(entered_, is_it) || std::ranges::any_of(inside_, is_it);
}

bool FenceGroup::has_local_job() const {
  return std::ranges::any_of(who_, [this](const Participants& part) { return host_.find(part.job) != nullptr; });
}

// ---- Running a fence

void FenceGroup::enter(RankName rank) {
  watch_for_stall();
  const bool comes_back = ranks_may_time_out_ && finished_ < begun_;
  if (comes_back) {
    inside_.push_back(rank);
  } else {
    entered_.push_back(rank);
  }
}

void FenceGroup::begin(Fence fence) {
  watch_for_stall();
  ++begun_;
  ranks_may_time_out_ = fence.ranks_may_time_out;
  inside_.swap(entered_);
  entered_.clear();
  if (!broken_) broken_ = lost_participant();
  fence.began = host_.overlay.uptime();
  unstarted_.push_back(std::move(fence));
}

void FenceGroup::find_members(const Views& jobs) {
  if (!daemons_.empty()) return;
  std::vector<IdSet> by_job;
  IdSet all;
  for (std::size_t index = 0; index < who_.size(); ++index)
    all.insert(by_job.emplace_back(daemons_of(who_[index], *jobs.at(index))));
  if (!all.contains(host_.overlay.tree().id())) throw Error("a fence was begun by a rank that takes no part in it");
  daemons_ = std::move(all);
  daemons_by_job_ = std::move(by_job);
}

void FenceGroup::start(const protocol::Roster& roster) {
  if (unstarted_.empty()) return;
  if (!collectives_) open_collectives(roster);
  if (broken_) collectives_->fail(key_, *broken_);
  const collective::Membership membership{key_, daemons_.size(), daemons_.count_below(host_.overlay.tree().id()),
                                          [this](std::uint32_t member, Bytes header, Buffer payload) {
                                            send_step(member, std::move(header), std::move(payload));
                                          }};
  for (Fence& fence : unstarted_) {
    auto data = std::exchange(fence.data, std::nullopt);
    auto done = std::bind_front(&FenceGroup::completed, this, std::move(fence));
    if (data) {
      collectives_->allgather(membership, Buffer(std::move(*data)), std::move(done));
    } else {
      collectives_->barrier(membership, std::move(done));
    }
  }
  unstarted_.clear();
}

void FenceGroup::open_collectives(const protocol::Roster& roster) {
  // Jobs that fence together may have been given different parameters, so such a fence uses the daemon's.
  const FenceParticipants* job = who_.size() == 1 ? host_.find(who_[0].job) : nullptr;
  auto ask = [missing = roster.missing](const std::string& component) -> Refusal {
    auto gap = std::ranges::find(missing, component, &protocol::Roster::Gap::component);
    return gap == missing.end() ? Refusal() : concat("host ", gap->host, " does not have it");
  };
  collectives_ = std::make_unique<collective::Collectives>(job != nullptr ? job->registry() : host_.registry, ask);
}

void FenceGroup::send_step(std::uint32_t member, Bytes header, Buffer payload) {
  const DaemonId peer = daemons_[member];
  std::size_t job = 0;
  while (!daemons_by_job_[job].contains(peer)) ++job;
  const protocol::Note step = protocol::FenceStep{who_[job].job, key_, std::move(header)};
  host_.overlay.side_links().send(peer, protocol::write(step), std::move(payload));
}

void FenceGroup::completed(const Fence& fence, collective::Outcome outcome) {
  if (++finished_ == begun_) inside_.clear();
  if (!is_idle()) watch_for_stall();
  if (!outcome.ok() && !broken_ && !is_known_to_head(outcome.error())) report(outcome.error());
  FenceParticipants* caller = host_.find(fence.caller);
  if (caller == nullptr) return;
  caller->fenced(fence.began, host_.overlay.uptime());
  fence.done(std::move(outcome));
}

// ---- Ranks that will never come

/// Call it before a change that may leave ranks waiting.
void FenceGroup::watch_for_stall() {
  if (is_idle() || !stall_timer_) stall_due_ = host_.loop().now() + time_until_stall;
  if (!stall_timer_) check_for_stall_when_due();
}

void FenceGroup::check_for_stall_when_due() {
  timer_set_for_ = stall_due_;
  stall_timer_ = host_.loop().after(stall_due_ - host_.loop().now(), [this] {
    stall_timer_.reset();
    if (is_idle() || (ranks_may_time_out_ && entered_.empty() && inside_.empty())) return;
    if (timer_set_for_ != stall_due_) return check_for_stall_when_due();
    const Bytes stall =
        encode(protocol::Stalled{who_, finished_ + 1, component_, has_waiter_with_one_component(), series_});
    if (std::exchange(last_announced_, stall) != stall) host_.overlay.tree().announce(stall);
  });
}

bool FenceGroup::has_waiter_with_one_component() const {
  return std::ranges::any_of(who_, [this](const Participants& participants) {
    const FenceParticipants* job = host_.find(participants.job);
    IdSet waiting = ranks_of(participants.job, entered_);
    waiting.insert(ranks_of(participants.job, inside_));
    return job != nullptr && !(waiting & job->ranks_only_in(component_)).empty();
  });
}

void FenceGroup::stalled(const protocol::Stalled& stall) {
  awaited_ = std::max(awaited_, stall.fence);
  blame_exited_participants();
  if (!stall.is_waiters_only_component) return;
  for (const Participants& participants : who_) {
    if (FenceParticipants* job = host_.find(participants.job))
      job->awaited_in(component_, taking_part(participants, job->local_ranks()));
  }
}

void FenceGroup::blame_exited_participants() const {
  // A pmi component turns away a rank whose fence needs a lost rank of a local job. A rank that exits after that is not
  // to blame.
  auto has_lost_one = [this](const Participants& some) {
    const FenceParticipants* job = host_.find(some.job);
    return job != nullptr && !taking_part(some, job->lost_ranks()).empty();
  };
  if (awaited_ <= begun_ || std::ranges::any_of(who_, has_lost_one)) return;
  for (const Participants& participants : who_) {
    FenceParticipants* job = host_.find(participants.job);
    if (job == nullptr) continue;
    IdSet gone = taking_part(participants, job->exited_ranks());
    gone.erase(ranks_of(participants.job, entered_));
    job->missed_fence(gone);
  }
}

std::optional<Error> FenceGroup::lost_participant() const {
  for (const Participants& participants : who_) {
    if (const IdSet lost = taking_part(participants, host_.lost_ranks(participants.job)); !lost.empty())
      return needs_departed(wording::ranks(lost));
  }
  return std::nullopt;
}

void FenceGroup::find_lost_ranks() {
  if (const auto why = lost_participant()) break_after(time_for_last_steps, *why);
}

/// The job may have passed the fence that is open here, whose steps an outage can hold up for a whole host timeout.
void FenceGroup::forget_job(JobId job) {
  break_after(finished_ < begun_ ? host_.overlay.identity().host_timeout : Duration(),
              needs_departed(concat("job ", job)));
}

void FenceGroup::break_after(Duration delay, const Error& why) {
  if (broken_) return;
  break_timer_ = host_.loop().after(delay, [this, why] {
    broken_ = why;
    if (collectives_) collectives_->fail(key_, why);
  });
}

void FenceGroup::report(const Error& why) const {
  for (const Participants& participants : who_) {
    if (FenceParticipants* job = host_.find(participants.job)) job->fail(why);
  }
}

}  // namespace muster::daemon
