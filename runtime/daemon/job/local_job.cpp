#include "runtime/daemon/job/local_job.hpp"

#include "framework/mca/guard.hpp"

namespace muster::daemon {

std::span<const LocalJob::Transition> LocalJob::life() {
  using enum State;
  using enum Event;
  // clang-format off
  static constexpr auto table = std::to_array<Transition>({
      // state    event         next state  action
      {preparing, prepared,     waiting,    &LocalJob::await_others},
      {preparing, started,      running,    &LocalJob::skip_hooks},    // ended early, with no rank to start
      {waiting,   all_prepared, starting,   &LocalJob::launch_ranks},
      {waiting,   started,      running,    &LocalJob::run},           // ended early, with no rank to start
      {starting,  started,      running,    &LocalJob::run},
      {running,   ranks_ended,  lingering,  &LocalJob::linger},
      {lingering, quiet,        sweeping,   &LocalJob::sweep},
      {lingering, killed,       sweeping,   &LocalJob::sweep},
      {sweeping,  swept,        draining,   &LocalJob::drain},
      {draining,  drained,      idle,       &LocalJob::answer_launch},
      {idle,      over,         closing,    &LocalJob::close},
      {closing,   hooks_ended,  done,       &LocalJob::finish},
  });
  // clang-format on
  return table;
}

LocalJob::LocalJob(DaemonContext& context, protocol::Launch launch, protocol::InquiryId inquiry)
    : job_(context, std::move(launch)),
      inquiry_(inquiry),
      stage_began_(context.overlay.uptime()),
      ranks_(job_, failures_,
             {.on_spawning =
                  [this](Rank rank, Command& command) {
                    io_.connect(rank, command);
                    wire_up_.prepare(rank, command);
                    containment_.prepare(rank, command);
                    hooks_.rank_starting(rank, command);
                  },
              .on_spawned =
                  [this](Rank rank, pid_t pid) {
                    containment_.started(rank, pid);
                    io_.spawned(rank);
                    wire_up_.spawned(rank);
                    hooks_.rank_started();
                  },
              .on_reaped = std::bind_front(&WireUp::reaped, &wire_up_),
              .on_exited = std::bind_front(&LocalJob::rank_exited, this),
              .on_started = raising(Event::started),
              .on_ended = raising(Event::ranks_ended),
              .on_killed = raising(Event::killed)}) {}

void LocalJob::start() {
  const auto failure = mca::guard({}, [this] {
    ranks_.prepare();
    wire_up_.open();
  });
  if (failure) failures_.fail(*failure);
  wire_up_.when_open([this] {
    if (state_ == State::preparing) hooks_.prepare(raising(Event::prepared));
  });
}

void LocalJob::when_prepared(Callback on_prepared) {
  if (state_ > State::preparing) return on_prepared();
  awaiting_hooks_.push_back(std::move(on_prepared));
}

void LocalJob::when_started(Callback on_started) {
  if (state_ > State::starting) return on_started();
  awaiting_start_.push_back(std::move(on_started));
}

void LocalJob::when_exited(Rank rank, Callback on_exited) {
  if (state_ > State::running || ranks_.exited().contains(rank)) return on_exited();
  awaiting_exit_[rank] = std::move(on_exited);
}

void LocalJob::rank_exited(Rank rank, pid_t pid, const Exit& exit) {
  if (const auto kill = containment_.exited(rank, exit)) {
    const std::uint64_t limit = job_.launch.spec.supervision.memory_per_rank;
    // A script that is killed with its program has not waited for the program, so its usage lacks the program's peak.
    if (kill->kind == verdict::MemoryKill::Kind::over_limit) ranks_.note_peak(rank, std::max(kill->bytes, limit));
    failures_.blame(rank, verdict::on_memory_kill(job_.program_name_of(rank), exit, *kill, limit),
                    FailureLog::Severity::loss);
  }
  // A rank that exits with 0 on SIGTERM has not failed, even if it has not finalized.
  if (failures_.is_closed() && verdict::status_of(exit) == 0) failures_.exempt(IdSet::of(rank));
  wire_up_.exited(rank, exit);
  hooks_.rank_exited(rank, pid, exit);
  if (const auto waiter = awaiting_exit_.extract(rank)) waiter.mapped()();
}

void LocalJob::terminate(bool at_once) {
  failures_.close();
  wire_up_.release_reaped();
  if (!at_once) return ranks_.terminate();
  io_.discard();
  ranks_.kill();
}

void LocalJob::signal_on_request(const protocol::SignalOnRequest& order) {
  const IdSet local = order.ranks & job_.local_ranks;
  if (order.dismisses) failures_.exempt(local);
  for (const Rank rank : local) {
    ranks_.signal(rank, order.signal);
    if (order.dismisses) ranks_.kill_after_grace(rank);
  }
}

void LocalJob::end_hooks(protocol::InquiryId inquiry) {
  if (is_done()) return job_.daemon.answer(inquiry, encode(hooks_.results()));
  if (!hooks_inquiry_) hooks_inquiry_ = inquiry;
  handle(Event::over);
}

std::vector<protocol::client::RankRow> LocalJob::rows(const std::function<bool(Rank)>& is_fencing) const {
  auto rows = ranks_.rows(is_fencing);
  if (state_ == State::preparing && !rows.empty()) rows.front().awaited_hook = hooks_.awaited();
  return rows;
}

// ---- The table's actions

void LocalJob::await_others() {
  for (const Callback& on_prepared : std::exchange(awaiting_hooks_, {})) on_prepared();
  if (!job_.launch.hooks.holds_ranks || failures_.is_closed()) handle(Event::all_prepared);
}

void LocalJob::launch_ranks() {
  if (job_.launch.hooks.holds_ranks) end_stage("hooks");
  ranks_.start();
}

void LocalJob::skip_hooks() {
  hooks_.stop_preparing();
  for (const Callback& on_prepared : std::exchange(awaiting_hooks_, {})) on_prepared();
  run();
}

void LocalJob::run() {
  end_stage("spawn");
  io_.begin_input();
  for (const Callback& on_started : std::exchange(awaiting_start_, {})) on_started();
}

/// A rank may be a script that SIGTERM has ended at once, while the program under it uses the grace period.
void LocalJob::linger() {
  end_stage("run");
  for (const auto& [rank, on_exited] : std::exchange(awaiting_exit_, {})) on_exited();
  if (ranks_.groups_in_grace().empty()) return io_.linger(raising(Event::quiet));
  containment_.kill_all_but(ranks_.groups_in_grace(), raising(Event::quiet));
}

void LocalJob::sweep() { containment_.kill_all(raising(Event::swept)); }

void LocalJob::drain() {
  wire_up_.close([this] { io_.drain(raising(Event::drained)); });
}

void LocalJob::answer_launch() {
  io_.discard();
  io_.close_input();
  wire_up_.remove_directories();
  end_stage("exit");
  const bool has_hooks_to_end = hooks_.need_ending();
  protocol::RanksEnded ended{ranks_.any_started(), has_hooks_to_end, failures_.failed()};
  if (job_.launch.spec.supervision.reports_usage) ended.usage = ranks_.usage();
  job_.daemon.answer(inquiry_, encode(ended));
  if (hooks_inquiry_ || !has_hooks_to_end) handle(Event::over);
}

void LocalJob::close() { hooks_.end(raising(Event::hooks_ended)); }

void LocalJob::finish() {
  if (hooks_inquiry_) job_.daemon.answer(*hooks_inquiry_, encode(hooks_.results()));
  if (on_done) on_done();
}

void LocalJob::end_stage(const char* name) {
  const Duration now = job_.daemon.overlay.uptime();
  timeline_.add(name, std::exchange(stage_began_, now), now);
}

}  // namespace muster::daemon
