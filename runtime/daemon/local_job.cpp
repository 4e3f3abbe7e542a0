// How a LocalJob runs and ends. Its start is in local_job_launch.cpp.
#include "runtime/daemon/local_job.hpp"

#include <csignal>

#include "runtime/daemon/verdict.hpp"
#include "runtime/protocol/parameters.hpp"

namespace muster::daemon {

namespace {
/// For a child that is just writing out a rank's last words, as in `exec > >(tee log)`.
constexpr Duration time_to_linger = std::chrono::milliseconds(250);
}  // namespace

LocalJob::LocalRank* LocalJob::find(Rank rank) {
  return local_ranks_.contains(rank) ? &ranks_[local_ranks_.count_below(rank)] : nullptr;
}

const std::string& LocalJob::program_of(Rank rank) const {
  return launch_.spec.programs[view_->program_of(rank)].arguments[0];
}

// ---- The way to the end

void LocalJob::enter(Phase phase, const char* ended_stage) {
  const Duration now = site_.overlay.uptime();
  timeline_.add(ended_stage, std::exchange(phase_began_, now), now);
  phase_ = phase;
}

void LocalJob::exited(LocalRank& rank, const Exit& exit) {
  wire_up_->tell(&PmiSession::exited, rank.rank);
  rank.exit = exit;
  rank.ended = site_.loop().now();
  exited_.insert(rank.rank);
  if (auto failure = verdict::on_exit(program_of(rank.rank), exit, rank.open_sessions > 0)) blame(rank, *failure, true);
  site_.fences.rank_exited(id());
  advance();
}

void LocalJob::advance() {
  if (phase_ == Phase::running && exited_.size() == launched_) {
    enter(Phase::lingering, "run");
    if (open_streams_ > 0) linger();
  }
  if (phase_ == Phase::lingering && open_streams_ == 0) sweep();
  if (phase_ == Phase::draining && open_streams_ == 0 && output_.settle()) finish();
}

/// A rank may be a script that SIGTERM has ended at once, while the program under it uses the grace period.
void LocalJob::linger() {
  if (grace_timer_) {
    sparing_sweep_ = site_.machine.end_strays(id(), in_grace_, [] {});
  } else {
    next_step_ = site_.loop().after(in_grace_.empty() ? time_to_linger : Duration(), [this] { sweep(); });
  }
}

void LocalJob::sweep() {
  phase_ = Phase::sweeping;
  grace_timer_.reset();
  sparing_sweep_.reset();
  next_step_ = site_.machine.end_strays(id(), {}, [this] {
    next_step_.reset();
    phase_ = Phase::draining;
    for (std::uint32_t index = 0; index < launched_; ++index) ranks_[index].streams->drain();
    advance();
  });
}

void LocalJob::finish() {
  if (wire_up_) wire_up_->remove_directories();
  if (bound_) --site_.bound_jobs;
  enter(Phase::done, "exit");
  site_.tree().answer(inquiry_);
  if (on_done) on_done();
}

// ---- Orders

void LocalJob::terminate(bool at_once) {
  doomed_ = true;
  if (at_once) {
    output_.discard();
    credit(0);
    return end_grace();
  }
  if (!in_grace_.empty() || phase_ >= Phase::lingering) return;
  for (const LocalRank& rank : ranks_) {
    if (rank.process && !rank.exit) in_grace_.insert(static_cast<IdSet::Id>(rank.process->pid()));
  }
  signal(std::nullopt, SIGTERM);
  signal(std::nullopt, SIGCONT);
  grace_timer_ = site_.loop().after(registry().parameters().duration(parameter::grace_period), [this] { end_grace(); });
}

void LocalJob::end_grace() {
  grace_timer_.reset();
  signal(std::nullopt, SIGKILL);
  if (phase_ == Phase::lingering) sweep();
}

void LocalJob::signal(std::optional<Rank> rank, int number) {
  // Ranks that have yet to start must not miss it.
  while (phase_ == Phase::launching) launch_some();
  for (const LocalRank& local : ranks_) {
    if (local.process && (!rank || *rank == local.rank)) local.process->signal(number);
  }
}

void LocalJob::credit(std::uint64_t block) {
  output_.credit(block);
  for (const auto index : std::exchange(out_of_credit_, {})) ranks_[index].streams->resume();
  advance();
}

void LocalJob::ranks_lost(const IdSet& ranks) {
  lost_.insert(ranks);
  if (wire_up_) wire_up_->tell(&PmiSession::ranks_lost, ranks);
  site_.fences.ranks_lost(id());
}

void LocalJob::repeat_reports() {
  for (const auto& failure : failures_) site_.tell_head(failure);
  output_.repeat();
  if (done()) site_.tree().answer(inquiry_);
}

std::vector<protocol::client::RankRow> LocalJob::rows() const {
  std::vector<protocol::client::RankRow> rows;
  for (const LocalRank& rank : ranks_) {
    auto& row = rows.emplace_back(protocol::client::RankRow{rank.rank, host_, "starting"});
    if (!rank.process) continue;
    row.state = rank.exit ? "exited" : site_.fences.is_waiting({id(), rank.rank}) ? "fencing" : "running";
    row.pid = rank.process->pid();
    row.elapsed = (rank.exit ? rank.ended : site_.loop().now()) - rank.started;
    row.usage = rank.process->usage();
    if (rank.exit) row.status = verdict::status_of(*rank.exit);
  }
  return rows;
}

// ---- The wire-up

IdSet LocalJob::cpus_of(Rank rank) const {
  return local_ranks_.contains(rank) ? ranks_[local_ranks_.count_below(rank)].cpus : IdSet();
}

bool LocalJob::oversubscribed() const {
  std::size_t cpus = 0;
  for (const IdSet& core : site_.machine.hardware().cores()) cpus += core.size();
  return ranks_.size() > cpus;
}

void LocalJob::initialized(Rank rank) {
  if (LocalRank* local = find(rank)) {
    local->has_initialized = true;
    ++local->open_sessions;
  }
}

void LocalJob::finalized(Rank rank) {
  LocalRank* local = find(rank);
  if (local != nullptr && local->open_sessions > 0) --local->open_sessions;
}

void LocalJob::aborted(Rank rank, int code, const std::string& message) {
  if (LocalRank* local = find(rank)) blame(*local, verdict::on_abort(program_of(rank), code, message), false);
}

void LocalJob::print(Rank rank, protocol::Stream stream, Bytes text) {
  if (!done())
    output_.send(rank, launch_.spec.streams.merge_error ? protocol::Stream::out : stream, Buffer(std::move(text)));
}

void LocalJob::deserted(const IdSet& ranks) {
  for (const Rank rank : ranks) {
    LocalRank& local = *find(rank);
    blame(local, verdict::on_desertion(program_of(rank), local.has_initialized), true);
  }
}

// ---- Failures

void LocalJob::blame(LocalRank& rank, const Error& why, bool survivable) {
  if (std::exchange(rank.blamed, true)) return;
  const auto spawned = view_->parent() ? concat(" of spawned job ", id()) : "";
  protocol::Failure failure{id(), std::nullopt, why.at(concat("rank ", rank.rank, spawned, " on ", host_))};
  if (survivable && launch_.spec.keep_going) failure.survivable = rank.rank;
  report(std::move(failure));
}

void LocalJob::fail(const Error& why) { report({id(), std::nullopt, why.at(concat("host ", host_))}); }

void LocalJob::report(protocol::Failure failure) {
  if (doomed_) return;
  doomed_ = !failure.survivable;
  site_.tell_head(failures_.emplace_back(std::move(failure)));
}

}  // namespace muster::daemon
