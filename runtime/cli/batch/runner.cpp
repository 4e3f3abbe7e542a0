#include "runtime/cli/batch/runner.hpp"

#include "runtime/cli/output/format.hpp"
#include "runtime/cli/output/stack_report.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::cli {

using namespace protocol::client;

namespace {

/// A job that has lost so many hosts may well be what brings them down.
constexpr std::uint32_t most_losses = 5;
constexpr Duration progress_interval = std::chrono::milliseconds(200);
/// Workers may join, or be lost, while a batch runs.
constexpr Duration recount_interval = std::chrono::seconds(2);

}  // namespace

BatchRunner::BatchRunner(Loop& loop, Session& session, JobList& jobs, const CommandLine& line, BatchLog* log,
                         Successes before)
    : loop_(loop),
      session_(session),
      jobs_(jobs),
      options_(line.batch),
      log_(log),
      ready_(jobs.graph(), std::move(before.done)),
      folders_(options_.results, jobs.graph(), std::move(before.stray_folders)),
      replaced_(std::move(before.replaced)),
      reruns_lost_jobs_(line.min_hosts > 0),
      always_sums_up_(line.detach || ::isatty(STDERR_FILENO) == 1),
      counts_{.total = jobs.size(), .done_before = ready_.count_done_before()} {}

void BatchRunner::start(const BatchAccepted& batch) {
  state_ = State::running;
  reruns_lost_jobs_ = reruns_lost_jobs_ || batch.tolerates_losses;
  began_ = loop_.now();
  if (log_ != nullptr) log_->begin();
  session_.send(counts_.progress());
  count_hosts();
}

void BatchRunner::take(const Event& event) {
  if (const auto* hosts = std::get_if<HostTable>(&event)) {
    if (state_ == State::concluded) return;
    if (!next_progress_) show_progress();
    size_window(*hosts);
  } else if (const auto* cancelled = std::get_if<BatchCancelled>(&event)) {
    wind_down(cancelled->why);
  } else if (const auto* started = std::get_if<Started>(&event)) {
    on_started(*started);
  } else if (const auto* accepted = std::get_if<Accepted>(&event)) {
    active_.at(accepted->ticket).record.job = accepted->job;
  } else if (const auto* usage = std::get_if<JobUsage>(&event)) {
    auto& sum = active_.at(usage->ticket).record.usage;
    const Usage so_far = sum.value_or(Usage());
    sum = {so_far.cpu_time + usage->all_cpu_time, std::max(so_far.peak_bytes, usage->peak_bytes.most)};
  } else if (const auto* failed = std::get_if<RankFailed>(&event)) {
    session_.presenter().report(failed->why.at(jobs_.place_of(failed->ticket)), failed->evidence);
  } else if (const auto* restarting = std::get_if<Restarting>(&event)) {
    session_.presenter().report(account_of(*restarting).at(jobs_.place_of(restarting->ticket)), restarting->evidence);
  } else if (const auto* stacks = std::get_if<Stacks>(&event)) {
    session_.presenter().screen().lines(protocol::Stream::error,
                                        stack_report(*stacks, jobs_.place_of(stacks->ticket) + ": "));
  } else if (const auto* finished = std::get_if<Finished>(&event)) {
    await_output(*finished);
  }
}

void BatchRunner::count_hosts() {
  session_.send(ListHosts{jobs_.jobs_per_gpu() > 0 ? ListHosts::Ask::gpus : ListHosts::Ask::status});
}

void BatchRunner::size_window(const HostTable& table) {
  std::size_t slots = 0;
  for (const HostRow& host : table.hosts)
    slots += std::max<std::size_t>(host.slots, std::size_t{host.gpus} * jobs_.jobs_per_gpu());
  // A job that waits at the head would start before this client has heard of the failure that is to halt it.
  window_ = options_.halt > 0 ? std::max<std::size_t>(slots, 1) : slots + std::clamp<std::size_t>(slots, 8, 256);
  if (options_.most_at_once > 0) window_ = std::min<std::size_t>(window_, options_.most_at_once);
  recount_ = loop_.after(recount_interval, [this] { count_hosts(); });
  fill_window();
}

void BatchRunner::fill_window() {
  while (active_.size() < window_ && !stopping() && !has_halted()) {
    const auto job = ready_.take();
    if (!job) break;
    submit(*job, 1, 0);
  }
  if (active_.empty()) conclude();
}

void BatchRunner::submit(Ticket job, std::uint32_t attempt, std::uint32_t losses) {
  JobList::Parsed parsed = jobs_.parse(job);
  // An earlier success under this name is withdrawn in the log before its results are overwritten. Otherwise a crash
  // would leave a success on record whose results are gone.
  if (const auto earlier = replaced_.extract(parsed.name))
    std::ranges::for_each(earlier.mapped(), std::bind_front(&BatchRunner::record, this));
  if (stopping()) return;
  parsed.submit.ticket = job;
  parsed.submit.confirms_output = session_.is_on_dvm();
  parsed.submit.spec.supervision.reports_usage = log_ != nullptr;
  parsed.style.results = folders_.of(parsed.name, jobs_.line_of(job));
  active_[job] = {.record = {jobs_.line_of(job), log_ != nullptr ? jobs_.text_of(job) : "", attempt},
                  .losses = losses,
                  .style = parsed.style,
                  .limit = parsed.submit.timeout};
  session_.presenter().set_style(job, std::move(parsed.style));
  session_.send(parsed.submit);
}

void BatchRunner::on_started(const Started& started) {
  if (started.is_spawned) return;
  ActiveJob& active = active_.at(started.ticket);
  const OutputStyle& style = active.style;
  if (!active.started) active.started = loop_.now();
  active.record.hosts = started.hosts;
  active.record.output = style.results.empty() && !style.folder.empty() ? folder_for(style, started) : style.results;
}

BatchRunner::NextStep BatchRunner::step_after(const Finished& finished, const ActiveJob& active) const {
  if (finished.forbids_retry || has_halted()) return NextStep::nothing;
  if (finished.has_lost_host && reruns_lost_jobs_ && active.losses < most_losses) return NextStep::free_rerun;
  return active.record.number - active.losses <= options_.retries ? NextStep::retry : NextStep::nothing;
}

void BatchRunner::report_failure(const Finished& finished, const ActiveJob& active, NextStep next) {
  Error shown = finished.failure.value_or(Error());
  if (next == NextStep::free_rerun) {
    shown = Error(concat(shown.what(), "; it runs again, and spends no retry"));
  } else if (next == NextStep::retry) {
    shown = Error(concat(shown.what(), "; retry ", active.record.number - active.losses, " of ", options_.retries));
  } else if (finished.already_reported) {
    return;
  } else if (active.started && !active.style.results.empty()) {
    const auto remedy =
        concat(shown.remedy(), shown.remedy().empty() ? "" : "; ", "its output is in ", active.style.results);
    shown = Error(shown.cause(), remedy).at(shown.place());
  }
  session_.presenter().report(shown.at(jobs_.place_of(finished.ticket)), finished.evidence);
}

/// The failure is shown at once, while the presenter still has the rank's last lines.
void BatchRunner::await_output(const Finished& finished) {
  ActiveJob& active = active_.at(finished.ticket);
  active.record.time = loop_.now() - active.started.value_or(loop_.now());
  const bool is_withdrawn = finished.forbids_retry && !active.started && (has_halted() || stopping());
  const NextStep next = step_after(finished, active);
  if (finished.failure && !is_withdrawn && !stopping()) report_failure(finished, active, next);
  if (active.limit > Duration::zero()) active.time_for_files = session_.presenter().limit_wait_for_files(active.limit);
  session_.presenter().when_written([=, this, job = finished.ticket, failure = finished.failure](const auto& loss) {
    if (session_.is_on_dvm()) session_.send(Written{job, loss});
    if (loss && !stopping()) wind_down(*loss);
    ActiveJob ended = std::move(active_.extract(job).mapped());
    ended.record.failure = failure ? failure : loss;
    if (!is_withdrawn) finish_attempt(job, ended, next);
    fill_window();
  });
}

void BatchRunner::finish_attempt(Ticket job, const ActiveJob& active, NextStep next) {
  const json::Attempt& attempt = active.record;
  record(attempt);
  if (!attempt.failure) {
    ++counts_.succeeded;
    ready_.succeed(job);
  } else if (!stopping()) {
    if (next != NextStep::nothing && !has_halted())
      return submit(job, attempt.number + 1, active.losses + (next == NextStep::free_rerun ? 1 : 0));
    give_up_on(job);
  }
}

void BatchRunner::give_up_on(Ticket job) {
  const auto line_of = [this](Ticket one) { return static_cast<IdSet::Id>(jobs_.line_of(one)); };
  counts_.failed_lines.insert(line_of(job));
  auto dependants = ready_.fail(job);
  std::ranges::sort(dependants);
  IdSet skipped;
  for (const Ticket dependant : dependants) skipped.insert(line_of(dependant));
  counts_.skipped += dependants.size();
  if (!skipped.empty())
    session_.presenter().report(
        Error(concat("what comes after it is skipped: ", wording::numbered("line", skipped))).at(jobs_.place_of(job)));
  if (++counts_.failed != options_.halt) return;
  session_.presenter().report(
      Error(concat("--halt: no further job starts after ", wording::counted(counts_.failed, "failure"))));
  session_.send(Withdraw{});
}

void BatchRunner::record(const json::Attempt& attempt) {
  if (log_ == nullptr) return;
  try {
    log_->write(attempt);
  } catch (const Error& error) {
    log_ = nullptr;
    wind_down(error);
  }
}

void BatchRunner::wind_down(const Error& why) {
  if (state_ == State::waiting) return session_.fail(why);
  if (!interruption_) interruption_ = why;
  session_.send(Interrupt{why});
}

void BatchRunner::show_progress() {
  session_.presenter().screen().status(counts_.progress_bar(loop_.now() - began_));
  session_.send(counts_.progress());
  next_progress_ = loop_.after(progress_interval, [this] { show_progress(); });
}

/// The batch ends at the head only after its output is written and its log is unlocked, so `muster wait` can rely on
/// both.
void BatchRunner::conclude() {
  if (std::exchange(state_, State::concluded) == State::concluded) return;
  next_progress_.reset();
  recount_.reset();
  Presenter& presenter = session_.presenter();
  if (always_sums_up_ || counts_.succeeded < counts_.total)
    presenter.screen().lines(protocol::Stream::error, counts_.summary(loop_.now() - began_));
  if (interruption_) presenter.report(*interruption_);
  if (log_ != nullptr) log_->close();
  const auto failure = stopping() ? interruption_ : counts_.failure();
  session_.send(counts_.progress());
  session_.end_when_written(failure ? failure->status() : 0,
                            [failure](const std::optional<Error>& loss) { return EndBatch{loss ? loss : failure}; });
}

}  // namespace muster::cli
