// `muster batch`.
#include <set>

#include "runtime/cli/batch/job_file.hpp"
#include "runtime/cli/batch/log.hpp"
#include "runtime/cli/batch/tally.hpp"
#include "runtime/cli/commands.hpp"
#include "runtime/cli/dvm/directory.hpp"
#include "runtime/cli/files.hpp"
#include "runtime/cli/session.hpp"

namespace muster::cli {

namespace {

using namespace protocol::client;

constexpr int some_jobs_failed = 1;
constexpr Duration redraw_interval = std::chrono::milliseconds(200);
/// Workers may join, or be lost, while a batch runs.
constexpr Duration recount_interval = std::chrono::seconds(2);

/// Feeds jobs to the head through a window a little wider than its slots. A job's ticket is its index.
class Feeder {
 public:
  Feeder(Loop& loop, Session& session, const CommandLine& line, const JobFile& file, BatchLog* log,
         std::vector<bool> done)
      : loop_(loop), session_(session), line_(line), file_(file), log_(log), done_(std::move(done)) {
    tally_.total = done_.size();
    tally_.skipped = static_cast<std::size_t>(std::count(done_.begin(), done_.end(), true));
  }

  int run() {
    session_.send(AwaitHosts{});
    return session_.run({.on_event = [this](const Event& event) { take(event); },
                         .on_interrupt = [this](const Error& why) { wind_down(why); }});
  }

 private:
  enum class Phase : std::uint8_t { awaiting_hosts, trying_placements, running };

  struct Flight {
    std::uint32_t attempt = 1;
    std::optional<Duration> started;
  };

  void take(const Event& event) {
    if (const auto* hosts = std::get_if<HostTable>(&event)) {
      size_window(*hosts);
    } else if (std::holds_alternative<Queued>(event) && phase_ == Phase::trying_placements) {
      // A job that could never fit would have been refused, so there is no need to wait for its turn.
      trial_withdrawn_ = true;
      session_.send(Interrupt{Error("it was only a trial")});
    } else if (const auto* started = std::get_if<Started>(&event)) {
      if (auto& since = flights_[started->ticket].started; !since) since = loop_.now();
    } else if (const auto* failed = std::get_if<RankFailed>(&event)) {
      session_.presenter().report(failed->why.at(file_.place_of(failed->ticket)));
    } else if (const auto* finished = std::get_if<Finished>(&event)) {
      phase_ == Phase::running ? land(*finished) : pass_preliminary(*finished);
    }
  }

  void size_window(const HostTable& table) {
    std::size_t slots = 0;
    for (const HostRow& host : table.hosts) slots += host.slots;
    window_ = slots + std::clamp<std::size_t>(slots, 8, 256);
    recount_ = loop_.after(recount_interval, [this] { session_.send(ListHosts{}); });
    if (phase_ == Phase::running) feed();
  }

  void pass_preliminary(const Finished& finished) {
    if (finished.failure && phase_ == Phase::awaiting_hosts) return session_.fail(*finished.failure);
    if (!std::exchange(trial_withdrawn_, false) && finished.failure)
      return session_.fail(finished.failure->at(file_.place_of(finished.ticket)));
    phase_ = Phase::trying_placements;
    if (next_example_ < file_.examples().size()) return try_placement(file_.examples()[next_example_++]);
    phase_ = Phase::running;
    began_ = loop_.now();
    if (log_ != nullptr) log_->begin();
    if (on_terminal_) redraw();
    session_.send(ListHosts{});
  }

  void try_placement(std::size_t job) {
    Submit submit = file_.parse(job).submit;
    submit.ticket = static_cast<Ticket>(job);
    submit.plan = PlanForm::none;
    submit.dry_run = true;
    session_.send(submit);
  }

  void feed() {
    for (; next_ < done_.size() && flights_.size() < window_ && !stopping(); ++next_) {
      if (!done_[next_]) submit(static_cast<Ticket>(next_), 1);
    }
    if (flights_.empty()) conclude();
  }

  void submit(Ticket job, std::uint32_t attempt) {
    auto [submit, style] = file_.parse(job);
    submit.ticket = job;
    flights_[job] = {attempt};
    session_.presenter().set_style(job, std::move(style));
    session_.send(submit);
  }

  void land(const Finished& finished) {
    const Flight flight = flights_.extract(finished.ticket).mapped();
    record(finished, flight);
    if (!finished.failure) {
      ++tally_.succeeded;
    } else if (!stopping()) {
      deal_with(*finished.failure, finished, flight.attempt);
    }
    feed();
  }

  void deal_with(const Error& failure, const Finished& finished, std::uint32_t attempt) {
    const std::string place = file_.place_of(finished.ticket);
    if (attempt <= line_.retries) {
      session_.presenter().report(Error(concat(failure.what(), "; retry ", attempt, " of ", line_.retries)).at(place));
      return submit(finished.ticket, attempt + 1);
    }
    if (!finished.already_reported) session_.presenter().report(failure.at(place));
    ++tally_.failed;
    tally_.failed_lines.insert(static_cast<IdSet::Id>(file_.jobs()[finished.ticket].number));
  }

  void record(const Finished& finished, const Flight& flight) {
    if (log_ == nullptr) return;
    const TextLine& job = file_.jobs()[finished.ticket];
    try {
      log_->write({.line = job.number,
                   .command = job.text,
                   .number = flight.attempt,
                   .status = finished.failure ? finished.failure->status() : 0,
                   .time = loop_.now() - flight.started.value_or(loop_.now()),
                   .error = finished.failure ? finished.failure->what() : ""});
    } catch (const Error& error) {
      log_ = nullptr;
      wind_down(error);
    }
  }

  bool stopping() const { return interruption_ || session_.presenter().status() != 0; }

  void wind_down(const Error& why) {
    if (flights_.empty()) return session_.fail(why);
    if (!interruption_) interruption_ = why;
    session_.send(Interrupt{why});
  }

  void redraw() {
    session_.presenter().screen().status(tally_.progress_bar(loop_.now() - began_));
    redraw_ = loop_.after(redraw_interval, [this] { redraw(); });
  }

  void conclude() {
    redraw_.reset();
    if (on_terminal_ || tally_.succeeded < tally_.total)
      session_.presenter().screen().lines(protocol::Stream::error, tally_.summary(loop_.now() - began_));
    if (interruption_) return session_.fail(*interruption_);
    session_.end(tally_.failed > 0 && !stopping() ? some_jobs_failed : 0);
  }

  Loop& loop_;
  Session& session_;
  const CommandLine& line_;
  const JobFile& file_;
  BatchLog* log_;
  std::vector<bool> done_;
  bool on_terminal_ = ::isatty(STDERR_FILENO) == 1;

  Phase phase_ = Phase::awaiting_hosts;
  std::size_t next_example_ = 0;
  bool trial_withdrawn_ = false;
  std::size_t next_ = 0;
  std::size_t window_ = 1;
  std::map<Ticket, Flight> flights_;
  std::optional<Error> interruption_;
  Tally tally_;
  Duration began_{};
  Handle redraw_;
  Handle recount_;
};

/// Every line is parsed twice, and many are alike.
void print_each_warning_once(mca::Services& services) {
  services.print = [print = services.print, seen = std::set<std::string>()](const std::string& line) mutable {
    if (seen.insert(line).second) print(line);
  };
}

}  // namespace

int run_batch(daemon::System& system, const CommandLine& line) {
  mca::Registry& registry = system.registry();
  print_each_warning_once(registry.services());
  const JobFile file(registry, line);
  std::optional<BatchLog> log;
  if (is_same_file(line.log, line.operands[0]))
    throw usage_error("the log would overwrite the file of jobs", "give --log another file");
  if (!line.log.empty()) log.emplace(line.log);
  auto done = log && line.resume ? log->read_successes(file.jobs()) : std::vector<bool>(file.jobs().size());

  Session session(system);
  session.forward_signals();
  if (line.dvm.empty()) {
    session.fork_head(session.setup_for(file.hosts()), Session::Output::through_client);
  } else {
    session.connect(DvmDirectory(registry.services().environment).connect(line.dvm).socket);
  }
  return Feeder(system.loop(), session, line, file, log ? &*log : nullptr, std::move(done)).run();
}

}  // namespace muster::cli
