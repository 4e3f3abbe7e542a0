#include "runtime/cli/batch/feeder.hpp"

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

Feeder::Feeder(Loop& loop, Session& session, JobList& jobs, const CommandLine& line, BatchLog* log, Successes before)
    : loop_(loop),
      session_(session),
      jobs_(jobs),
      options_(line.batch),
      log_(log),
      agenda_(jobs.graph(), std::move(before.done)),
      folders_(options_.results, jobs.graph(), std::move(before.stray_folders)),
      replaced_(std::move(before.replaced)),
      reruns_lost_jobs_(line.min_hosts > 0),
      always_sums_up_(line.detach || ::isatty(STDERR_FILENO) == 1),
      tally_{.total = jobs.size(), .done_before = agenda_.count_done_before()} {}

void Feeder::start(const BatchAccepted& batch) {
  stage_ = Stage::feeding;
  reruns_lost_jobs_ = reruns_lost_jobs_ || batch.tolerates_losses;
  began_ = loop_.now();
  if (log_ != nullptr) log_->begin();
  session_.send(tally_.progress());
  count_hosts();
}

void Feeder::take(const Event& event) {
  if (const auto* hosts = std::get_if<HostTable>(&event)) {
    if (stage_ == Stage::concluded) return;
    if (!next_progress_) show_progress();
    size_window(*hosts);
  } else if (const auto* cancelled = std::get_if<BatchCancelled>(&event)) {
    wind_down(cancelled->why);
  } else if (const auto* started = std::get_if<Started>(&event)) {
    note(*started);
  } else if (const auto* accepted = std::get_if<Accepted>(&event)) {
    flights_.at(accepted->ticket).record.job = accepted->job;
  } else if (const auto* usage = std::get_if<JobUsage>(&event)) {
    auto& sum = flights_.at(usage->ticket).record.usage;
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

void Feeder::count_hosts() { session_.send(ListHosts{.with_gpus = jobs_.jobs_per_gpu() > 0}); }

void Feeder::size_window(const HostTable& table) {
  std::size_t slots = 0;
  for (const HostRow& host : table.hosts)
    slots += std::max<std::size_t>(host.slots, std::size_t{host.gpus} * jobs_.jobs_per_gpu());
  // A job that waits at the head would start before this client has heard of the failure that is to halt it.
  window_ = options_.halt > 0 ? std::max<std::size_t>(slots, 1) : slots + std::clamp<std::size_t>(slots, 8, 256);
  if (options_.most_at_once > 0) window_ = std::min<std::size_t>(window_, options_.most_at_once);
  recount_ = loop_.after(recount_interval, [this] { count_hosts(); });
  feed();
}

void Feeder::feed() {
  while (flights_.size() < window_ && !stopping() && !has_halted()) {
    const auto job = agenda_.take();
    if (!job) break;
    submit(*job, 1, 0);
  }
  if (flights_.empty()) conclude();
}

void Feeder::submit(Ticket job, std::uint32_t attempt, std::uint32_t losses) {
  JobList::Parsed parsed = jobs_.parse(job);
  // Before anything of it is overwritten, or a crash would leave that success standing.
  if (const auto earlier = replaced_.extract(parsed.name))
    std::ranges::for_each(earlier.mapped(), std::bind_front(&Feeder::record, this));
  if (stopping()) return;
  parsed.submit.ticket = job;
  parsed.submit.confirms_output = session_.is_on_dvm();
  parsed.submit.spec.supervision.reports_usage = log_ != nullptr;
  parsed.style.results = folders_.of(parsed.name, jobs_.line_of(job));
  flights_[job] = {.record = {jobs_.line_of(job), log_ != nullptr ? jobs_.text_of(job) : "", attempt},
                   .losses = losses,
                   .style = parsed.style,
                   .limit = parsed.submit.timeout};
  session_.presenter().set_style(job, std::move(parsed.style));
  session_.send(parsed.submit);
}

void Feeder::note(const Started& started) {
  if (started.is_spawned) return;
  Flight& flight = flights_.at(started.ticket);
  const OutputStyle& style = flight.style;
  if (!flight.started) flight.started = loop_.now();
  flight.record.hosts = started.hosts;
  flight.record.output = style.results.empty() && !style.folder.empty() ? folder_for(style, started) : style.results;
}

Feeder::Sequel Feeder::sequel_to(const Finished& finished, const Flight& flight) const {
  if (finished.forbids_retry || has_halted()) return Sequel::nothing;
  if (finished.has_lost_host && reruns_lost_jobs_ && flight.losses < most_losses) return Sequel::free_rerun;
  return flight.record.number - flight.losses <= options_.retries ? Sequel::retry : Sequel::nothing;
}

void Feeder::report_failure(const Finished& finished, const Flight& flight, Sequel sequel) {
  Error shown = finished.failure.value_or(Error());
  if (sequel == Sequel::free_rerun) {
    shown = Error(concat(shown.what(), "; it runs again, and spends no retry"));
  } else if (sequel == Sequel::retry) {
    shown = Error(concat(shown.what(), "; retry ", flight.record.number - flight.losses, " of ", options_.retries));
  } else if (finished.already_reported) {
    return;
  } else if (flight.started && !flight.style.results.empty()) {
    const auto remedy =
        concat(shown.remedy(), shown.remedy().empty() ? "" : "; ", "its output is in ", flight.style.results);
    shown = Error(shown.cause(), remedy).at(shown.place());
  }
  session_.presenter().report(shown.at(jobs_.place_of(finished.ticket)), finished.evidence);
}

/// The failure is shown at once, while the presenter still has the rank's last lines.
void Feeder::await_output(const Finished& finished) {
  Flight& flight = flights_.at(finished.ticket);
  flight.record.time = loop_.now() - flight.started.value_or(loop_.now());
  const bool is_withdrawn = finished.forbids_retry && !flight.started && (has_halted() || stopping());
  const Sequel sequel = sequel_to(finished, flight);
  if (finished.failure && !is_withdrawn && !stopping()) report_failure(finished, flight, sequel);
  if (flight.limit > Duration::zero())
    flight.time_for_files = loop_.after(flight.limit, [this] { session_.presenter().writer().hurry_files(); });
  session_.presenter().when_written([=, this, job = finished.ticket, failure = finished.failure](const auto& loss) {
    if (session_.is_on_dvm()) session_.send(Written{job, loss});
    if (loss && !stopping()) wind_down(*loss);
    Flight landed = std::move(flights_.extract(job).mapped());
    landed.record.failure = failure ? failure : loss;
    if (!is_withdrawn) land(job, landed, sequel);
    feed();
  });
}

void Feeder::land(Ticket job, const Flight& flight, Sequel sequel) {
  const json::Attempt& attempt = flight.record;
  record(attempt);
  if (!attempt.failure) {
    ++tally_.succeeded;
    agenda_.succeed(job);
  } else if (!stopping()) {
    if (sequel != Sequel::nothing && !has_halted())
      return submit(job, attempt.number + 1, flight.losses + (sequel == Sequel::free_rerun ? 1 : 0));
    give_up_on(job);
  }
}

void Feeder::give_up_on(Ticket job) {
  const auto line_of = [this](Ticket one) { return static_cast<IdSet::Id>(jobs_.line_of(one)); };
  tally_.failed_lines.insert(line_of(job));
  auto dependants = agenda_.fail(job);
  std::ranges::sort(dependants);
  IdSet skipped;
  for (const Ticket dependant : dependants) skipped.insert(line_of(dependant));
  tally_.skipped += dependants.size();
  if (!skipped.empty())
    session_.presenter().report(
        Error(concat("what comes after it is skipped: ", wording::numbered("line", skipped))).at(jobs_.place_of(job)));
  if (++tally_.failed != options_.halt) return;
  session_.presenter().report(
      Error(concat("--halt: no further job starts after ", wording::counted(tally_.failed, "failure"))));
  session_.send(Withdraw{});
}

void Feeder::record(const json::Attempt& attempt) {
  if (log_ == nullptr) return;
  try {
    log_->write(attempt);
  } catch (const Error& error) {
    log_ = nullptr;
    wind_down(error);
  }
}

void Feeder::wind_down(const Error& why) {
  if (stage_ == Stage::waiting) return session_.fail(why);
  if (!interruption_) interruption_ = why;
  session_.send(Interrupt{why});
}

void Feeder::show_progress() {
  session_.presenter().screen().status(tally_.progress_bar(loop_.now() - began_));
  session_.send(tally_.progress());
  next_progress_ = loop_.after(progress_interval, [this] { show_progress(); });
}

/// Whoever waits for the batch finds its output whole, and its log free.
void Feeder::conclude() {
  if (std::exchange(stage_, Stage::concluded) == Stage::concluded) return;
  next_progress_.reset();
  recount_.reset();
  Presenter& presenter = session_.presenter();
  if (always_sums_up_ || tally_.succeeded < tally_.total)
    presenter.screen().lines(protocol::Stream::error, tally_.summary(loop_.now() - began_));
  if (interruption_) presenter.report(*interruption_);
  if (log_ != nullptr) log_->close();
  const auto failure = stopping() ? interruption_ : tally_.failure();
  session_.send(tally_.progress());
  session_.end_when_written(failure ? failure->status() : 0,
                            [failure](const std::optional<Error>& loss) { return EndBatch{loss ? loss : failure}; });
}

}  // namespace muster::cli
