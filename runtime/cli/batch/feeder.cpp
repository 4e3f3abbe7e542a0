#include "runtime/cli/batch/feeder.hpp"

#include "runtime/cli/output/format.hpp"
#include "runtime/cli/output/stack_report.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::cli {

using namespace protocol::client;

namespace {

constexpr int some_jobs_failed = 1;
constexpr Duration redraw_interval = std::chrono::milliseconds(200);
/// Workers may join, or be lost, while a batch runs.
constexpr Duration recount_interval = std::chrono::seconds(2);

}  // namespace

Feeder::Feeder(Loop& loop, Session& session, JobList& jobs, const BatchOptions& options, BatchLog* log,
               Successes before)
    : loop_(loop),
      session_(session),
      jobs_(jobs),
      options_(options),
      log_(log),
      agenda_(jobs.graph(), std::move(before.done)),
      folders_(options.results, jobs.graph(), std::move(before.stray_folders)),
      tally_{.total = jobs.size(), .done_before = agenda_.count_done_before()} {}

void Feeder::start() {
  began_ = loop_.now();
  if (log_ != nullptr) log_->begin();
  if (on_terminal_) redraw();
  count_hosts();
}

void Feeder::take(const Event& event) {
  if (const auto* hosts = std::get_if<HostTable>(&event)) {
    size_window(*hosts);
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
    submit(*job, 1);
  }
  if (flights_.empty()) conclude();
}

void Feeder::submit(Ticket job, std::uint32_t attempt) {
  JobList::Parsed parsed = jobs_.parse(job);
  parsed.submit.ticket = job;
  parsed.submit.confirms_output = session_.is_on_dvm();
  parsed.submit.spec.supervision.reports_usage = log_ != nullptr;
  parsed.style.results = folders_.of(parsed.name, jobs_.line_of(job));
  flights_[job] = {.record = {jobs_.line_of(job), log_ != nullptr ? jobs_.text_of(job) : "", attempt},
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

/// The failure is shown at once, while the presenter still has the rank's last lines.
void Feeder::await_output(const Finished& finished) {
  Flight& flight = flights_.at(finished.ticket);
  flight.record.time = loop_.now() - flight.started.value_or(loop_.now());
  const bool is_withdrawn = finished.was_cancelled && !flight.started && has_halted();
  const bool will_retry = flight.record.number <= options_.retries && !finished.was_cancelled && !has_halted();
  if (finished.failure && !is_withdrawn && !stopping() && (will_retry || !finished.already_reported)) {
    const Error shown =
        will_retry ? Error(concat(finished.failure->what(), "; retry ", flight.record.number, " of ", options_.retries))
                   : *finished.failure;
    session_.presenter().report(shown.at(jobs_.place_of(finished.ticket)), finished.evidence);
  }
  if (flight.limit > Duration::zero())
    flight.time_for_files = loop_.after(flight.limit, [this] { session_.presenter().writer().hurry_files(); });
  session_.presenter().when_written([=, this, job = finished.ticket, failure = finished.failure](const auto& loss) {
    if (session_.is_on_dvm()) session_.send(Written{job, loss});
    if (loss && !stopping()) wind_down(*loss);
    json::Attempt attempt = flights_.extract(job).mapped().record;
    attempt.failure = failure ? failure : loss;
    if (!is_withdrawn) land(job, attempt, will_retry);
    feed();
  });
}

void Feeder::land(Ticket job, const json::Attempt& attempt, bool may_retry) {
  record(attempt);
  if (!attempt.failure) {
    ++tally_.succeeded;
    agenda_.succeed(job);
  } else if (!stopping()) {
    if (may_retry && !has_halted()) return submit(job, attempt.number + 1);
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
  if (flights_.empty()) return session_.fail(why);
  if (!interruption_) interruption_ = why;
  session_.send(Interrupt{why});
}

void Feeder::redraw() {
  session_.presenter().screen().status(tally_.progress_bar(loop_.now() - began_));
  redraw_ = loop_.after(redraw_interval, [this] { redraw(); });
}

void Feeder::conclude() {
  redraw_.reset();
  if (on_terminal_ || tally_.succeeded < tally_.total)
    session_.presenter().screen().lines(protocol::Stream::error, tally_.summary(loop_.now() - began_));
  if (interruption_) return session_.fail(*interruption_);
  session_.end(tally_.failed > 0 && !stopping() ? some_jobs_failed : 0);
}

}  // namespace muster::cli
