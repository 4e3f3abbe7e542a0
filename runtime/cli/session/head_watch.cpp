#include "runtime/cli/session/head_watch.hpp"

#include "runtime/protocol/wording.hpp"

namespace muster::cli {

namespace {

constexpr Duration watch_tick = std::chrono::milliseconds(250);
constexpr Duration silence_before_probe = std::chrono::seconds(1);

}  // namespace

void HeadWatch::sent(const protocol::client::Request& request) {
  const auto* submit = std::get_if<protocol::client::Submit>(&request);
  if (submit == nullptr) return;
  jobs_[submit->ticket] = {submit->timeout, loop_.now()};
  if (submit->timeout > Duration::zero()) keep_ticking();
}

void HeadWatch::received(const protocol::client::Event& event) {
  heard();
  if (const auto* queued = std::get_if<protocol::client::Queued>(&event)) {
    jobs_[queued->ticket].since.reset();
  } else if (const auto* started = std::get_if<protocol::client::Started>(&event)) {
    // A spawned job has its ancestor's ticket, and does not restart the clock.
    if (Clock& clock = jobs_[started->ticket]; !std::exchange(clock.job_has_started, true)) clock.since = loop_.now();
  } else if (const auto* finished = std::get_if<protocol::client::Finished>(&event)) {
    if (const auto job = jobs_.extract(finished->ticket)) between_jobs_ = job.mapped();
  }
}

void HeadWatch::limit_start(Duration limit) {
  between_jobs_ = {limit, loop_.now()};
  if (limit > Duration::zero()) keep_ticking();
}

void HeadWatch::expect(const Error& why, Duration delay, Duration patience) {
  deadline_ = {why, loop_.now() + delay, patience};
  keep_ticking();
}

void HeadWatch::stop() {
  stopped_ = true;
  next_tick_.reset();
}

std::optional<HeadWatch::Deadline> HeadWatch::overdue() const {
  const Duration now = loop_.now();
  if (deadline_ && now >= deadline_->due) return deadline_;
  const auto has_run_out = [now](const Clock& clock) {
    return clock.limit > Duration::zero() && clock.since && now - *clock.since >= clock.limit;
  };
  const auto timeout = [now](const Clock& clock) {
    return Deadline{Error(concat("timed out after ", wording::seconds(clock.limit)), {}, status::timeout), now};
  };
  for (const auto& [ticket, clock] : jobs_) {
    if (has_run_out(clock)) return timeout(clock);
  }
  if (jobs_.empty() && has_run_out(between_jobs_)) return timeout(between_jobs_);
  return std::nullopt;
}

void HeadWatch::keep_ticking() {
  if (!next_tick_ && !stopped_) next_tick_ = loop_.after(watch_tick, [this] { tick(); });
}

void HeadWatch::tick() {
  next_tick_.reset();
  const auto deadline = overdue();
  silence_ = deadline ? silence_ + watch_tick : Duration();
  if (deadline && silence_ >= deadline->patience) {
    stop();
    return handlers_.on_stuck(deadline->why);
  }
  if (silence_ >= silence_before_probe) handlers_.probe();
  keep_ticking();
}

}  // namespace muster::cli
