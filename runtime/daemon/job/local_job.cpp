#include "runtime/daemon/job/local_job.hpp"

#include "framework/mca/guard.hpp"

namespace muster::daemon {

std::span<const LocalJob::Transition> LocalJob::life() {
  using enum State;
  using enum Event;
  // clang-format off
  static constexpr auto table = std::to_array<Transition>({
      // state    event        next state  action
      {starting,  started,     running,    &LocalJob::run},
      {running,   ranks_ended, lingering,  &LocalJob::linger},
      {lingering, quiet,       sweeping,   &LocalJob::sweep},
      {lingering, killed,      sweeping,   &LocalJob::sweep},
      {sweeping,  swept,       draining,   &LocalJob::drain},
      {draining,  drained,     done,       &LocalJob::finish},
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
                  },
              .on_spawned =
                  [this](Rank rank) {
                    io_.spawned(rank);
                    wire_up_.spawned(rank);
                  },
              .on_exited = [this](Rank rank, const Exit& exit) { wire_up_.exited(rank, exit); },
              .on_started = raising(Event::started),
              .on_ended = raising(Event::ranks_ended),
              .on_killed = raising(Event::killed)}) {}

void LocalJob::start() {
  const auto failure = mca::guard({}, [this] {
    ranks_.prepare();
    wire_up_.open();
  });
  if (failure) failures_.fail(*failure);
  ranks_.start();
}

void LocalJob::when_started(Callback on_started) {
  if (state_ != State::starting) return on_started();
  awaiting_start_.push_back(std::move(on_started));
}

void LocalJob::terminate(bool at_once) {
  failures_.close();
  if (!at_once) return ranks_.terminate();
  io_.discard();
  ranks_.kill();
}

void LocalJob::run() {
  end_stage("spawn");
  io_.begin_input();
  for (const Callback& on_started : std::exchange(awaiting_start_, {})) on_started();
}

/// A rank may be a script that SIGTERM has ended at once, while the program under it uses the grace period.
void LocalJob::linger() {
  end_stage("run");
  if (ranks_.groups_in_grace().empty()) return io_.linger(raising(Event::quiet));
  containment_.kill_all_but(ranks_.groups_in_grace(), raising(Event::quiet));
}

void LocalJob::sweep() { containment_.kill_all(raising(Event::swept)); }

void LocalJob::drain() { io_.drain(raising(Event::drained)); }

void LocalJob::finish() {
  io_.discard();
  io_.close_input();
  wire_up_.remove_directories();
  ranks_.unbind();
  end_stage("exit");
  job_.daemon.answer(inquiry_, encode(ranks_.any_started()));
  if (on_done) on_done();
}

void LocalJob::end_stage(const char* name) {
  const Duration now = job_.daemon.overlay.uptime();
  timeline_.add(name, std::exchange(stage_began_, now), now);
}

}  // namespace muster::daemon
