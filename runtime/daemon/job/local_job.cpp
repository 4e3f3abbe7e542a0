// How a LocalJob runs and ends. Its start is in local_job_launch.cpp.
#include "runtime/daemon/job/local_job.hpp"

#include <csignal>

#include "runtime/daemon/job/verdict.hpp"
#include "runtime/parameters/all.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::daemon {

namespace {
/// For a child that is just writing out a rank's last words, as in `exec > >(tee log)`.
constexpr Duration time_to_linger = std::chrono::milliseconds(250);
/// What such a child can have had in its pipes. One that writes more is no relay.
constexpr std::uint64_t most_last_words = std::uint64_t{1} << 20;
constexpr Duration grace_check = std::chrono::milliseconds(10);
/// For a rank that is stuck in the kernel, as on a dead file server.
constexpr Duration time_to_die = std::chrono::seconds(5);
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
  if (auto failure = verdict::on_exit(program_of(rank.rank), exit, attendance_.must_finalize(rank.rank)))
    blame(rank, *failure, true);
  site_.fences.rank_exited(id());
  advance();
}

void LocalJob::advance() {
  if (phase_ == Phase::running && exited_.size() == launched_) {
    enter(Phase::lingering, "run");
    next_step_.reset();
    if (grace_timer_) {
      sparing_sweep_ = site_.machine.end_strays(id(), in_grace_, [] {});
      return await_process_groups();
    }
    if (open_streams_ > 0) linger(output_.bytes_sent() + most_last_words * launched_);
  }
  if (phase_ == Phase::lingering && open_streams_ == 0 && !grace_timer_) sweep();
  if (phase_ == Phase::draining && open_streams_ == 0 && output_.settle()) finish();
}

/// A rank may be a script that SIGTERM has ended at once, while the program under it uses the grace period.
void LocalJob::await_process_groups() {
  if (!site_.machine.any_group_lives(in_grace_)) return sweep();
  next_step_ = site_.loop().after(grace_check, [this] { await_process_groups(); });
}

/// Time in which the reader held the output up does not count.
void LocalJob::linger(std::uint64_t most_bytes_sent) {
  was_starved_ = false;
  next_step_ = site_.loop().after(time_to_linger, [this, most_bytes_sent] {
    const bool held_up = was_starved_ || !out_of_credit_.empty();
    if (held_up && output_.bytes_sent() < most_bytes_sent) return linger(most_bytes_sent);
    sweep();
  });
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
  report_end();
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
  if (phase_ == Phase::running && !next_step_) next_step_ = site_.loop().after(time_to_die, [this] { write_off(); });
}

void LocalJob::write_off() {
  IdSet stuck;
  for (LocalRank& rank : ranks_) {
    if (!rank.process || rank.exit) continue;
    stuck.insert(rank.rank);
    rank.process.reset();
  }
  registry().log("odls").warn(wording::ranks(stuck), " on ", host_, " did not end on SIGKILL, and may stay behind");
  exited_.insert(stuck);
  advance();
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
  was_starved_ = was_starved_ || !out_of_credit_.empty();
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
  if (done()) report_end();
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

void LocalJob::initialized(Rank rank, const std::string& component) {
  LocalRank* local = find(rank);
  if (local == nullptr) return;
  attendance_.initialized(rank, component);
  blame_if_awaited_elsewhere(*local);
}

void LocalJob::aborted(Rank rank, int code, const std::string& message) {
  if (LocalRank* local = find(rank)) blame(*local, verdict::on_abort(program_of(rank), code, message), false);
}

void LocalJob::print(Rank rank, protocol::Stream stream, Bytes text) {
  if (done()) return;
  if (!output_.is_overdrawn()) {
    output_.send(rank, launch_.spec.streams.merge_error ? protocol::Stream::out : stream, Buffer(std::move(text)));
  } else if (!std::exchange(dropped_log_, true)) {
    registry().log("pmi").warn("messages that ranks on ", host_, " log through PMIx are dropped while nobody reads");
  }
}

void LocalJob::deserted(const IdSet& ranks) {
  for (const Rank rank : ranks)
    blame(*find(rank), verdict::on_desertion(program_of(rank), attendance_.has_initialized(rank)), true);
}

void LocalJob::awaited_in(const std::string& component, const IdSet& ranks) {
  attendance_.await(component, ranks);
  for (LocalRank& rank : ranks_) blame_if_awaited_elsewhere(rank);
}

void LocalJob::blame_if_awaited_elsewhere(LocalRank& rank) {
  if (const auto mismatch = attendance_.mismatch(rank.rank))
    blame(rank, verdict::on_other_wire_up(program_of(rank.rank), mismatch->its_component, mismatch->awaited_in), false);
}

// ---- Failures

std::string LocalJob::place_of(Rank rank) const {
  return concat("rank ", rank, view_->parent() ? concat(" of spawned job ", id()) : "", " on ", host_);
}

void LocalJob::blame(LocalRank& rank, const Error& why, bool survivable) {
  if (std::exchange(rank.blamed, true)) return;
  protocol::Failure failure{id(), std::nullopt, why.at(place_of(rank.rank))};
  if (survivable && launch_.spec.keep_going) failure.survivable = rank.rank;
  report(std::move(failure));
}

void LocalJob::fail(const Error& why) { fail_at(concat("host ", host_), why); }

/// Only the head can tell whether a mistake was found before any rank had started.
void LocalJob::fail_at(const std::string& place, const Error& why) {
  const bool is_refusal = why.status() == status::usage;
  report({id(), std::nullopt, (is_refusal ? verdict::with_status(why, status::failure) : why).at(place), is_refusal});
}

void LocalJob::report_end() {
  site_.tree().answer(inquiry_, encode(protocol::LaunchOutcome{launched_ > 0, failures_}));
}

void LocalJob::report(protocol::Failure failure) {
  if (doomed_) return;
  doomed_ = !failure.survivable;
  site_.tell_head(failures_.emplace_back(std::move(failure)));
}

}  // namespace muster::daemon
