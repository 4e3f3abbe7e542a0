#include "runtime/head/scheduler.hpp"

#include "framework/mca/guard.hpp"
#include "runtime/head/losses.hpp"
#include "runtime/job/verdict.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::head {

namespace {
constexpr unsigned most_passes = 16;
/// How far behind a blocked job another is looked for.
constexpr unsigned lookahead = 32;
/// After this many new jobs the loop gets a turn.
constexpr unsigned new_jobs_per_turn = 256;
}  // namespace

void Scheduler::add(Job& job) {
  (job.is_spawned() || job.is_restart() ? urgent_ : new_)[job.id()] = &job;
  wake();
}

void Scheduler::remove(const Job& job) {
  if (!dequeue(job.id())) --running_;
  wake();
}

void Scheduler::start(Job& job, placement::Placement placement, Duration placing_began) {
  dequeue(job.id());
  ++running_;
  job.submission().daemons.insert(placement.nodes);
  job.place(std::move(placement), placing_began);
}

bool Scheduler::dequeue(JobId id) {
  return new_.erase(id) + waiting_.erase(id) + urgent_.erase(id) + suspended_.erase(id) + dependent_.erase(id) > 0;
}

void Scheduler::suspend(Job& job) {
  dequeue(job.id());
  suspended_[job.id()] = &job;
  job.wait_for("its client is suspended");
  wake();
}

void Scheduler::resume(Job& job) {
  if (suspended_.erase(job.id()) > 0) add(job);
}

void Scheduler::reconsider(Job& job) {
  if (dependent_.erase(job.id()) > 0) add(job);
}

void Scheduler::wake() {
  if (!wakeup_) wakeup_ = dvm_.loop().after({}, [this] { run(); });
}

void Scheduler::run() {
  wakeup_.reset();
  run_urgent();
  run_waiting();
  run_new();
}

// Trying a job can end it and others, which leave the queues meanwhile; so these loops keep ids, not iterators.

void Scheduler::run_urgent() {
  for (auto next = urgent_.begin(); next != urgent_.end();) {
    const JobId id = next->first;
    if (next->second->is_restart()) {
      try_restart(*next->second);
    } else {
      try_job(*next->second, true);
    }
    next = urgent_.upper_bound(id);
  }
}

void Scheduler::run_waiting() {
  unsigned blocked = 0;
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    const JobId id = next->first;
    if (blocked > 0 && (blocked > lookahead || !may_pass() || dvm_.hosts.pool().free_slots() == 0)) return;
    const Decision decision = try_job(*next->second, true);
    if (decision == Decision::started && blocked > 0) count_pass();
    if (decision == Decision::must_wait || decision == Decision::unknown) ++blocked;
    next = waiting_.upper_bound(id);
  }
}

/// Each job is tried even if it may not pass the waiting ones: see invariant 5.
void Scheduler::run_new() {
  for (unsigned count = 0; !new_.empty(); ++count) {
    if (count == new_jobs_per_turn) return wake();
    Job& job = *new_.begin()->second;
    const Decision decision = try_job(job, waiting_.empty() || may_pass() || job.request().dry_run);
    if (decision == Decision::unknown) return;
    if (decision == Decision::must_wait || decision == Decision::dependent) {
      (decision == Decision::dependent ? dependent_ : waiting_).insert(new_.extract(new_.begin()));
    } else if (decision == Decision::started) {
      count_pass();
    }
  }
}

bool Scheduler::may_pass() const { return passed_job_ != waiting_.begin()->first || passes_ < most_passes; }

void Scheduler::count_pass() {
  if (waiting_.empty()) return;
  if (std::exchange(passed_job_, waiting_.begin()->first) != waiting_.begin()->first) passes_ = 0;
  ++passes_;
}

/// A lone job need not wait for hosts whose slots are known: its launch follows each daemon's handshake at once.
bool Scheduler::knows_enough(const Job& job) {
  Hosts& hosts = dvm_.hosts;
  const auto missing = hosts.pool().missing_info(job.request().placement);
  const bool needs_topologies = missing == placement::MissingInfo::topologies || job.request().wants_plan;
  if (needs_topologies && !hosts.inventory().knows_topologies()) {
    hosts.inventory().learn_topologies();
    return false;
  }
  if (missing == placement::MissingInfo::devices) {
    hosts.inventory().learn_devices();
    return false;
  }
  // Until all hosts are up, the loss of one is a failed launch, which a restart on a spare cannot mend.
  const bool may_restart = job.request().spec.max_restarts > 0;
  return hosts.startup_is_over() ||
         (missing == placement::MissingInfo::nothing && running_ == 0 && !dvm_.standing && !may_restart);
}

/// Each daemon checks its own limit of descriptors. Where the head's host is the only one, that check needs no
/// placement, and so comes first.
void Scheduler::check_descriptors(const client::Submit& request) const {
  const placement::Node* own = dvm_.hosts.pool().find(protocol::head_id);
  if (request.dry_run || own == nullptr || dvm_.hosts.listed().size() > 1 || dvm_.hosts.admits_joiners()) return;
  const auto& programs = request.placement.programs;
  std::uint64_t ranks = 0;
  for (const auto& program : programs) ranks += program.count;
  // A job with too many ranks is left to the placement, which refuses it at once as a usage error.
  const bool is_limited =
      own->host.slots_are_limit && std::ranges::none_of(programs, &protocol::ProgramRequest::oversubscribe);
  if (ranks > max_ranks || (is_limited && ranks > own->slots())) return;
  const bool all_have_input = request.spec.streams.input == protocol::StreamOptions::Input::all_ranks;
  if (auto refusal = verdict::on_descriptor_limit(dvm_.machine.descriptor_limit(), static_cast<std::uint32_t>(ranks),
                                                  all_have_input))
    throw refusal->at(concat("host ", own->host.name));
}

/// A dry run never waits: where the job would have to, it shows the placement on idle hosts.
placement::Pool::Outcome Scheduler::place(const Job& job) const {
  using placement::Occupancy;
  // A job that is to finish on a draining host may have to spawn there.
  std::optional<placement::Pool> wider;
  if (const IdSet own = job.is_spawned() ? job.submission().daemons & dvm_.hosts.draining() : IdSet(); !own.empty())
    wider.emplace(dvm_.hosts.pool()).resume(own);
  const placement::Pool& pool = wider ? *wider : dvm_.hosts.pool();
  const client::Submit& request = job.request();
  if (pool.empty()) {
    const bool admits_joiners = dvm_.hosts.admits_joiners();
    if (!admits_joiners && (dvm_.hosts.lately_drained().empty() || named_and_lost(dvm_.hosts, request.placement)))
      throw Error("all hosts were lost", dvm_.standing ? "take them back with `muster grow` once they are up"
                                                       : "run it again once the hosts are up");
    const char* obstacle = admits_joiners ? "no host has joined yet" : "all hosts were drained";
    if (request.dry_run)
      throw usage_error(obstacle, concat("add one with `muster ", admits_joiners ? "join`" : "grow`"));
    return {.obstacle = obstacle};
  }
  check_descriptors(request);
  auto outcome =
      pool.place(job.registry(), request.placement, job.is_spawned() ? Occupancy::parent_job : Occupancy::other_jobs);
  return outcome.placement || !request.dry_run ? std::move(outcome)
                                               : pool.place(job.registry(), request.placement, Occupancy::idle);
}

Scheduler::Decision Scheduler::try_job(Job& job, bool may_start) {
  const Duration began = dvm_.overlay.uptime();
  placement::Pool::Outcome outcome;
  bool is_known = false;
  const auto failure = mca::guard({}, [&] {
    is_known = knows_enough(job);
    if (is_known) outcome = place(job);
    if (outcome.needs_topologies) dvm_.hosts.inventory().learn_topologies();
  });
  if (failure) {
    if (!job.is_spawned()) job.submission().forbids_retry = true;
    job.fail(explained_by_losses(*failure, dvm_.hosts, job.request().placement));
    return Decision::finished;
  }
  if (!is_known || outcome.needs_topologies) return Decision::unknown;
  if (const IdSet& earlier = job.submission().awaited; !earlier.empty()) {
    job.wait_for("it comes after " + wording::numbered("job", earlier));
    return Decision::dependent;
  }
  if (!outcome.placement || !may_start) {
    job.wait_for(outcome.placement ? concat("job ", waiting_.begin()->first, " has waited longer") : outcome.obstacle);
    return Decision::must_wait;
  }
  if (const auto warning = warning_of_losses(dvm_.hosts, job.request().placement, job.submission().hosts_at_first))
    job.submission().warn(*warning);
  start(job, std::move(*outcome.placement), began);
  return job.request().dry_run ? Decision::finished : Decision::started;
}

/// The hooks see the new attempt only once it has a placement.
void Scheduler::try_restart(Job& job) {
  Submission& submission = job.submission();
  if (submission.restarts->awaits_hosts(dvm_.hosts)) return;
  const Duration began = dvm_.overlay.uptime();
  std::optional<Restarts::Next> next;
  const auto obstacle = mca::guard({}, [&] {
    if (knows_enough(job)) next = submission.restarts->place_again(dvm_, job.registry());
  });
  if (obstacle) {
    submission.call_off_restart(*obstacle);
    job.end(Job::EndMode::graceful);
  } else if (next) {
    submission.begin_again(std::move(next->replaced));
    job.submit();
    if (job.state() == Job::State::queued) start(job, std::move(next->placement), began);
  }
}

}  // namespace muster::head
