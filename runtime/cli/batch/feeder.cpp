#include "runtime/cli/batch/feeder.hpp"

#include "runtime/cli/output/format.hpp"
#include "runtime/cli/output/stack_report.hpp"

namespace muster::cli {

using namespace protocol::client;

namespace {

constexpr int some_jobs_failed = 1;
constexpr Duration redraw_interval = std::chrono::milliseconds(200);
/// Workers may join, or be lost, while a batch runs.
constexpr Duration recount_interval = std::chrono::seconds(2);

}  // namespace

Feeder::Feeder(Loop& loop, Session& session, const JobFile& file, BatchLog* log, std::vector<bool> done,
               std::uint32_t retries)
    : loop_(loop), session_(session), file_(file), log_(log), done_(std::move(done)), retries_(retries) {
  tally_.total = done_.size();
  tally_.skipped = static_cast<std::size_t>(std::count(done_.begin(), done_.end(), true));
}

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
    if (auto& since = flights_[started->ticket].started; !since) since = loop_.now();
  } else if (const auto* failed = std::get_if<RankFailed>(&event)) {
    session_.presenter().report(failed->why.at(file_.place_of(failed->ticket)), failed->evidence);
  } else if (const auto* restarting = std::get_if<Restarting>(&event)) {
    session_.presenter().report(account_of(*restarting).at(file_.place_of(restarting->ticket)), restarting->evidence);
  } else if (const auto* stacks = std::get_if<Stacks>(&event)) {
    session_.presenter().screen().lines(protocol::Stream::error,
                                        stack_report(*stacks, file_.place_of(stacks->ticket) + ": "));
  } else if (const auto* finished = std::get_if<Finished>(&event)) {
    land(*finished);
  }
}

void Feeder::count_hosts() { session_.send(ListHosts{.with_gpus = file_.jobs_per_gpu() > 0}); }

void Feeder::size_window(const HostTable& table) {
  std::size_t slots = 0;
  for (const HostRow& host : table.hosts)
    slots += std::max<std::size_t>(host.slots, std::size_t{host.gpus} * file_.jobs_per_gpu());
  window_ = slots + std::clamp<std::size_t>(slots, 8, 256);
  recount_ = loop_.after(recount_interval, [this] { count_hosts(); });
  feed();
}

void Feeder::feed() {
  for (; next_ < done_.size() && flights_.size() < window_ && !stopping(); ++next_) {
    if (!done_[next_]) submit(static_cast<Ticket>(next_), 1);
  }
  if (flights_.empty()) conclude();
}

void Feeder::submit(Ticket job, std::uint32_t attempt) {
  auto [submit, style] = file_.parse(job);
  submit.ticket = job;
  flights_[job] = {attempt};
  session_.presenter().set_style(job, std::move(style));
  session_.send(submit);
}

void Feeder::land(const Finished& finished) {
  const Flight flight = flights_.extract(finished.ticket).mapped();
  record(finished, flight);
  if (!finished.failure) {
    ++tally_.succeeded;
  } else if (!stopping()) {
    retry_or_report(*finished.failure, finished, flight.attempt);
  }
  feed();
}

void Feeder::retry_or_report(const Error& failure, const Finished& finished, std::uint32_t attempt) {
  const std::string place = file_.place_of(finished.ticket);
  if (attempt <= retries_) {
    session_.presenter().report(Error(concat(failure.what(), "; retry ", attempt, " of ", retries_)).at(place),
                                finished.evidence);
    return submit(finished.ticket, attempt + 1);
  }
  if (!finished.already_reported) session_.presenter().report(failure.at(place), finished.evidence);
  ++tally_.failed;
  tally_.failed_lines.insert(static_cast<IdSet::Id>(file_.jobs()[finished.ticket].number));
}

void Feeder::record(const Finished& finished, const Flight& flight) {
  if (log_ == nullptr) return;
  const TextLine& job = file_.jobs()[finished.ticket];
  try {
    log_->write({.line = job.number,
                 .command = job.text,
                 .number = flight.attempt,
                 .status = finished.failure ? finished.failure->status() : 0,
                 .time = loop_.now() - flight.started.value_or(loop_.now()),
                 .failure = finished.failure});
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
