#include "runtime/head/job.hpp"

#include <algorithm>
#include <csignal>
#include <muster/odls.hpp>

#include "framework/mca/call_watch.hpp"
#include "framework/mca/guard.hpp"
#include "runtime/head/launch_answers.hpp"
#include "runtime/head/placement/plan.hpp"
#include "runtime/head/unused_components.hpp"
#include "runtime/job/verdict.hpp"
#include "runtime/parameters/all.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::head {

std::span<const Job::Transition> Job::life() {
  using enum State;
  using enum Event;
  // clang-format off
  static constexpr auto table = std::to_array<Transition>({
      // state           event            next state        action
      {queued,           placed,          running,          &Job::launch},
      {queued,           timed_out,       queued,           &Job::give_up_waiting},  // and so fails, as a rule
      {queued,           failed,          finishing,        &Job::release},
      {queued,           cut_short,       finishing,        &Job::release},

      {running,          hosts_done,      awaiting_startup, &Job::await_startup},
      {running,          timed_out,       examining,        &Job::examine},          // and then fails
      {running,          failed,          ending,           &Job::terminate},
      {running,          cut_short,       killing,          &Job::kill},

      {examining,        hosts_done,      collecting_times, &Job::collect_times},
      {examining,        failed,          ending,           &Job::terminate},
      {examining,        cut_short,       killing,          &Job::kill},

      {ending,           hosts_done,      collecting_times, &Job::collect_times},
      {ending,           timed_out,       killing,          &Job::kill},
      {ending,           cut_short,       killing,          &Job::kill},

      {killing,          hosts_done,      collecting_times, &Job::collect_times},

      {awaiting_startup, startup_over,    collecting_times, &Job::collect_times},
      {awaiting_startup, timed_out,       awaiting_startup, &Job::give_up_waiting},  // and so fails
      {awaiting_startup, failed,          collecting_times, &Job::collect_times},
      {awaiting_startup, cut_short,       collecting_times, &Job::collect_times},

      {collecting_times, times_collected, closing,          &Job::end_host_hooks},
      {closing,          hooks_done,      finishing,        &Job::release},          // frees the slots
      {finishing,        hooks_done,      ended,            &Job::finish},           // reports the status
  });
  // clang-format on
  return table;
}

namespace {
/// How long an ending job waits for hosts that are still logging in, or reattaching.
constexpr Duration wait_for_absent_hosts = std::chrono::milliseconds(500);
constexpr Duration wait_after_grace = std::chrono::seconds(1);
constexpr Duration wait_after_kill = std::chrono::seconds(3);
}  // namespace

struct Job::Run {
  placement::Placement placement;
  client::Period placing;
  std::optional<JobView> view;
  std::optional<JobStreams> streams;
  IdSet watchers;
  /// The ranks that have failed or were dismissed, and that the job goes on without.
  IdSet lost_ranks;
  /// `lost_ranks`, and the ranks that had ended before their host was lost. All watchers have been told of these.
  IdSet announced;
  bool holds_slots = false;
  bool is_paused = false;
  LaunchAnswers answers;
  /// The submission's failure is a host's refusal of this job.
  bool was_refused = false;
  /// For each signal: when all ranks last got it, and the daemons whose scheduler's step has not reported it since.
  std::map<int, std::pair<Duration, IdSet>> signalled;

  std::optional<UnusedComponents> unused;
  std::unique_ptr<Inquiry> running;
  std::unique_ptr<Inquiry> starting;
  std::unique_ptr<Inquiry> terminating;
  Handle survey;
  Handle absent_hosts_timer;
  Handle kill_timer;
};

Job::Job(Dvm& dvm, const Handlers& handlers, JobId id, std::shared_ptr<Submission> submission, client::Submit request,
         std::unique_ptr<SpawnOrigin> origin)
    : dvm_(dvm),
      handlers_(handlers),
      id_(id),
      submission_(std::move(submission)),
      request_(std::move(request)),
      origin_(std::move(origin)),
      parameters_(dvm.registry, request_.spec.settings,
                  [this](const std::string& line) { submission_->tell(client::Notice{line}); }),
      hooks_(dvm, {id, origin_ ? submission_->number_of(origin_->parent.job) : 0, registry(), request_, *submission_},
             std::bind_front(&Job::hook_failed, this)),
      since_(dvm.loop().now()) {
  for (const auto& folder : registry().catalog().unsearched(registry().settings(), registry().services().environment)) {
    registry().log("runtime").warn("the daemons do not search ", folder,
                                   " for components; give mca_base_component_path to `muster start`");
  }
}

Job::~Job() = default;

const JobView* Job::view() const { return run_ && run_->view ? &*run_->view : nullptr; }
JobStreams* Job::streams() const { return run_ && run_->streams ? &*run_->streams : nullptr; }

IdSet Job::busy_daemons() const { return run_ && run_->running ? run_->running->awaited() : IdSet(); }
bool Job::is_paused() const { return run_ && run_->is_paused; }

client::JobRow Job::row() const {
  std::string command;
  for (const auto& program : request_.spec.programs)
    command += (command.empty() ? "" : " : ") + join(program.arguments, " ");
  using Shown = client::JobRow::State;
  const Shown shown = state_ == State::queued      ? Shown::queued
                      : state_ <= State::examining ? Shown::running
                                                   : Shown::ending;
  return {submission_->number_of(id_),
          shown,
          command,
          obstacle_,
          dvm_.loop().now() - since_,
          {},
          submission_->restart_count(),
          submission_->batch};
}

// ---- Waiting

void Job::submit() {
  if (const auto refusal = mca::guard({}, [this] { hooks_.submit(); }))
    return fail(is_restart() ? verdict::with_status(*refusal, status::failure) : *refusal);
  start_clock();
}

/// --timeout counts a launch that hangs, but not the wait for slots. A spawned job waits for slots up to a limit of its
/// own. Once it runs it has what is left of its submission's time, and so does a restart.
void Job::start_clock() {
  if (clock_) return;
  const Duration now = dvm_.loop().now();
  if (id_ == submission_->first_job) submission_->started = now;
  Duration left = submission_->started + submission_->timeout - now;
  if (is_spawned() && state_ == State::queued) {
    left = registry().parameters().duration(parameter::spawn_timeout);
  } else if (submission_->timeout == Duration()) {
    return;
  }
  clock_ = dvm_.loop().after(left, [this] { handle(Event::timed_out); });
}

void Job::wait_for(const std::string& obstacle) {
  const bool is_news = obstacle_.empty();
  obstacle_ = obstacle;
  if (is_spawned() || !is_news) return;
  clock_.reset();
  submission_->tell(client::Queued{submission_->ticket, obstacle});
}

void Job::give_up_waiting() {
  // A spawn's time limit covers only the wait for room. With no obstacle it waits for hosts to answer, and those have
  // deadlines of their own.
  if (is_spawned() && state_ == State::queued && obstacle_.empty()) {
    clock_.reset();
    return start_clock();
  }
  if (is_spawned()) return fail(Error(concat("no room for the spawned job: ", obstacle_), "give the job more slots"));
  fail(timeout_error(dvm_, submission_->timeout, id_, {.silent = dvm_.hosts.starting()}));
}

// ---- Launching

void Job::place(placement::Placement placement, Duration placing_began) {
  run_ = std::make_unique<Run>();
  run_->placement = std::move(placement);
  run_->placing = {placing_began, dvm_.overlay.uptime()};
  handle(Event::placed);
}

protocol::Launch Job::launch_order() {
  protocol::Launch launch = launch_order_for(dvm_, id_, *submission_, request_, run_->placement, origin_.get());
  launch.hooks = hooks_.plan();
  run_->view.emplace(launch.layout, dvm_.overlay.identity().instance, protocol::head_id);
  const auto odls = registry().select<Odls>();
  Bytes data = mca::guarded({Odls::framework, odls.name}, [&] { return odls.component->launch_data(*run_->view); });
  if (!data.empty()) launch.launch_data = {odls.name, std::move(data)};
  return launch;
}

IdSet Job::input_daemons() const {
  using Input = protocol::StreamOptions::Input;
  const auto& options = request_.spec.streams;
  if (options.input != Input::one_rank) return options.input == Input::all_ranks ? run_->placement.nodes : IdSet();
  if (options.input_rank < view()->size()) return IdSet::of(view()->daemon_of(options.input_rank));
  throw usage_error(concat("--stdin names rank ", options.input_rank, ", but the job has ",
                           wording::ranks(IdSet::between(0, view()->size()))),
                    "name one of those, or all, or none");
}

/// The hosts that lack a hook say so themselves, and only if the hook wants the job.
void Job::give_warnings() {
  const auto warn = [this](const std::string& words) { submission_->warn(words); };
  if (dvm_.standing && !is_spawned())
    std::ranges::for_each(mca::unknown_to_head(registry().catalog(), request_.spec.settings), warn);
  std::ranges::for_each(run_->placement.warnings, warn);
  std::ranges::for_each(unused_mappers(registry(), request_.placement), warn);
  std::ranges::for_each(mca::unused_on_head(registry(), mca::Reach::hooks), warn);
  if (request_.dry_run) return;
  protocol::TellUnused question{wanted_on_hosts(dvm_, registry()), request_.spec.settings};
  run_->unused.emplace(dvm_, run_->placement.nodes, std::move(question), warn);
}

void Job::send_plan(const protocol::Order& launch) {
  client::Plan plan = placement::plan_of(dvm_.hosts.pool(), run_->placement);
  plan.ticket = submission_->ticket;
  plan.launch_message_bytes = dvm_.inquiries.size_of(run_->placement.nodes, launch);
  submission_->tell(std::move(plan));
}

void Job::launch() {
  const IdSet& daemons = run_->placement.nodes;
  protocol::Order order;
  const auto failure = mca::guard({}, [&] {
    order = launch_order();
    run_->streams.emplace(dvm_, id_, *submission_, input_daemons());
    if (request_.wants_plan) send_plan(order);
    give_warnings();
  });
  if (failure) return fail(*failure);
  if (request_.dry_run) return handle(Event::hosts_done);

  dvm_.hosts.pool().hold(run_->placement);
  run_->holds_slots = true;
  run_->is_paused = request_.spec.supervision.stops_for_debugger;
  since_ = dvm_.loop().now();
  obstacle_.clear();
  if (is_spawned()) clock_.reset();
  start_clock();
  submission_->tell(client::Started{submission_->ticket, id_, view()->size(), daemons, view()->layout().hosts,
                                    submission_->number_of(id_), submission_->restart_count(),
                                    request_.spec.streams.merge_error, is_spawned()});
  auto on_answer = [this](const IdSet& who, BytesView what) {
    run_->answers.add(who, decode<protocol::RanksEnded>(what));
  };
  run_->running = dvm_.inquiries.ask(
      daemons, order, {[this] { handle(Event::hosts_done); }, on_answer, std::bind_front(&Job::host_failed, this)});
  hooks_.launched(*view());
  if (request_.spec.streams.interactive) run_->streams->follow_interactive_rank(request_.spec.streams.input_rank);
  if (is_restart()) run_->streams->replay(submission_->restarts->input);
  if (!is_spawned()) return;
  run_->starting = dvm_.inquiries.ask(daemons, protocol::AwaitStart{id_}, {[this] { answer_parent(id_); }});
}

/// Returns whether the parent was still waiting.
bool Job::answer_parent(Result<JobId> result) {
  if (!origin_ || !origin_->reply) return false;
  std::exchange(origin_->reply, {})(std::move(result));
  return true;
}

// ---- Running

void Job::signal(std::optional<Rank> rank, int number) {
  if (!run_ || !run_->running) return;
  if (number == SIGCONT || (number == SIGSTOP && !rank)) run_->is_paused = number == SIGSTOP;
  if (!rank) run_->signalled[number] = {dvm_.loop().now(), run_->running->awaited()};
  dvm_.inquiries.tell(rank ? IdSet::of(view()->daemon_of(*rank)) : run_->running->awaited(),
                      protocol::SignalRanks{id_, rank, number});
}

void Job::signal_host(DaemonId daemon, int number) {
  if (!run_ || !run_->running || !run_->running->awaited().contains(daemon)) return;
  // A scheduler may signal the client as well as the daemons' step. The client's copy comes first, and the ranks must
  // not get both.
  auto& [when, unreported] = run_->signalled[number];
  const bool is_echo = unreported.contains(daemon) && dvm_.loop().now() - when < std::chrono::seconds(1);
  unreported.erase(IdSet::of(daemon));
  if (!is_echo) dvm_.inquiries.tell(IdSet::of(daemon), protocol::SignalRanks{id_, std::nullopt, number});
}

/// Hosts whose ranks have all exited get the order too, or they would blame a dismissed rank that a fence waits for.
Handle Job::signal_on_request(const protocol::SignalOnRequest& order, Callback on_done) {
  Handle delivery = dvm_.inquiries.ask(run_->placement.nodes, order, {std::move(on_done)});
  if (order.dismisses && run_->running && state_ <= State::examining) dismiss(order.ranks, order.signal);
  return delivery;
}

void Job::dismiss(IdSet ranks, int signal) {
  ranks.erase(run_->lost_ranks);
  if (ranks.empty()) return;
  const Error why("ended at a rank's request", {}, verdict::status_of({.signal = signal}));
  const std::string place = concat(wording::ranks(ranks), is_spawned() ? concat(" of spawned job ", id_) : "");
  submission_->tolerate({submission_->ticket, why.at(place), submission_->number_of(id_), ranks});
  go_on_without(ranks);
}

void Job::resize(std::uint16_t rows, std::uint16_t columns) {
  request_.spec.streams.rows = rows;
  request_.spec.streams.columns = columns;
  if (run_ && run_->running) dvm_.inquiries.tell(run_->running->awaited(), protocol::Resize{id_, rows, columns});
}

void Job::add_watchers(IdSet daemons) {
  daemons.erase(run_->watchers);
  run_->watchers.insert(daemons);
  if (!daemons.empty() && !run_->announced.empty())
    dvm_.inquiries.tell(daemons, protocol::RanksLost{id_, run_->announced});
}

void Job::rank_failed(const IdSet& daemons, const protocol::Failure& failure) {
  if (state_ != State::running && state_ != State::examining) return;
  run_->was_refused = failure.is_refusal && !submission_->failure() && !is_spawned();
  if (failure.survivable) return survive(IdSet::of(*failure.survivable), failure);
  // A spawned job fails alone while its parent awaits its start. But evidence shows that a rank has run, and that its
  // failure has only overtaken the news of the start.
  if (failure.evidence) answer_parent(id_);
  if (!origin_ || !origin_->reply) submission_->note_evidence(failure.evidence);
  if (failure.is_lasting) return fail(failure.why);
  fail_attempt(failure.why, daemons);
}

void Job::fail_attempt(const Error& why, const IdSet& blamed) {
  if (submission_->restarts) submission_->restarts->blame(blamed);
  fail(why, EndMode::graceful, Restartable::yes);
}

void Job::host_failed(const IdSet& daemons, const Error& why) {
  rank_failed(daemons,
              {id_, std::nullopt, verdict::with_status(why, status::failure).at(dvm_.hosts.place_of(daemons))});
}

void Job::hosts_lost(const IdSet& daemons, const Error& why) {
  if (state_ == State::closing) hooks_.hosts_lost(daemons, why);
  if (state_ != State::running && state_ != State::examining) return;
  const IdSet ranks = ranks_on(run_->running->awaited() & daemons);
  // Ranks that had ended there fail nothing, but their daemon can no longer say that a fence waits for them in vain.
  IdSet finished = ranks_on(run_->placement.nodes & daemons);
  finished.erase(ranks);
  if (!finished.empty()) announce_lost(finished);
  if (ranks.empty()) return;
  const Error with_ranks = Error(why.cause(), why.remedy()).at(concat(why.place(), " (", wording::ranks(ranks), ')'));
  if (request_.spec.keep_going) {
    survive(ranks, {.why = with_ranks});
  } else {
    fail_attempt(with_ranks, {});
  }
}

void Job::survive(const IdSet& ranks, const protocol::Failure& failure) {
  if ((run_->lost_ranks & ranks) == ranks) return;
  client::RankFailed news{submission_->ticket, failure.why, submission_->number_of(id_), ranks, failure.evidence};
  if (request_.spec.fault_tolerant && !failure.had_finalized) {
    submission_->tolerate(std::move(news));
  } else {
    submission_->survive(std::move(news));
  }
  go_on_without(ranks);
}

void Job::go_on_without(const IdSet& ranks) {
  if ((run_->lost_ranks & ranks) == ranks) return;
  run_->lost_ranks.insert(ranks);
  announce_lost(ranks);
  if (!is_spawned() && run_->lost_ranks.size() == view()->size()) submission_->none_survives();
  if (!request_.spec.fault_tolerant) return;
  IdSet hosts;
  for (const Rank rank : ranks) hosts.insert(view()->host_of(rank));
  for (const auto host : hosts) dvm_.hosts.pool().vacate(run_->placement, host, run_->lost_ranks);
  handlers_.on_vacated();
}

IdSet Job::ranks_on(const IdSet& daemons) const {
  IdSet ranks;
  for (const DaemonId daemon : daemons) ranks.insert(view()->ranks_on(run_->placement.nodes.count_below(daemon)));
  return ranks;
}

void Job::announce_lost(const IdSet& ranks) {
  protocol::RanksLost news{id_, ranks};
  for (const JobId id : submission_->jobs) {
    const JobView* member = handlers_.find(id)->view();
    if (member == nullptr) continue;
    // As watchers, these daemons are told when they may forget the job.
    add_watchers(member->layout().daemons);
    if (id != id_ && request_.spec.fault_tolerant) news.relatives.insert(id);
  }
  run_->announced.insert(ranks);
  dvm_.inquiries.tell(run_->watchers, std::move(news));
}

// ---- Ending

void Job::fail(const Error& why, EndMode mode, Restartable restartable) {
  if (!answer_parent(why)) return handlers_.on_failed(*this, why, mode, restartable);
  own_failure_ = why;
  end(mode);
}

/// A job that has failed already keeps its status, and the hook's failure is shown beside it.
void Job::hook_failed(const Error& why) {
  if (!submission_->failure() && !own_failure_) return fail(why);
  submission_->tell(client::Notice{concat("muster: ", why.what())});
}

void Job::end(EndMode mode) {
  hooks_.stop_preparing();
  if (mode == EndMode::immediate) hooks_.shorten_waits();
  handle(mode == EndMode::immediate ? Event::cut_short : Event::failed);
  if (mode != EndMode::time_limited || state_ != State::ending || run_->kill_timer) return;
  run_->kill_timer = dvm_.loop().after(registry().parameters().duration(parameter::grace_period) + wait_after_grace,
                                       [this] { handle(Event::cut_short); });
}

void Job::terminate() {
  if (!run_->running) return handle(Event::hosts_done);
  run_->signalled[SIGTERM] = {dvm_.loop().now(), run_->running->awaited()};
  run_->terminating = dvm_.inquiries.ask(run_->running->awaited(), protocol::Terminate{id_, false});
  run_->absent_hosts_timer = dvm_.loop().after(wait_for_absent_hosts, [this] { stop_awaiting_absent_hosts(); });
}

void Job::kill() {
  if (!run_->running) return handle(Event::hosts_done);
  run_->terminating = dvm_.inquiries.ask(run_->running->awaited(), protocol::Terminate{id_, true});
  run_->running->limit_to(wait_after_kill);
  stop_awaiting_absent_hosts();
}

/// A host that turns up later gets the launch and the order to terminate together, and so ends the job at once.
void Job::stop_awaiting_absent_hosts() {
  run_->running->stop_awaiting(dvm_.hosts.starting());
  run_->running->stop_awaiting(dvm_.hosts.reattaching());
}

/// A host that fails to start fails the run even if it was to get no rank, so that the status depends on no race.
void Job::await_startup() {
  if (dvm_.hosts.startup_is_over() || submission_->failure()) handle(Event::startup_over);
}

void Job::collect_times() {
  if (!request_.timing || !run_->running) return handle(Event::times_collected);
  run_->survey =
      survey_times(dvm_, run_->placement.nodes, id_, run_->placing, [this](std::vector<client::Stage> stages) {
        submission_->tell(client::Timing{submission_->ticket, std::move(stages)});
        handle(Event::times_collected);
      });
}

void Job::end_host_hooks() {
  clock_.reset();
  // A job can end before its start is confirmed.
  if (run_->running) answer_parent(id_);
  if (run_->unused) run_->unused->conclude();
  reword_for_started_ranks();
  report_rank_results();
  if (run_->running && hooks_.have_work_at_end()) run_->answers.have_hooks_to_end.insert(late_hosts());
  hooks_.end_on(run_->answers.have_hooks_to_end, [this] { handle(Event::hooks_done); });
}

void Job::report_rank_results() {
  const JobId number = submission_->number_of(id_);
  submission_->note_followers(number, run_->answers.failed);
  if (!run_->answers.usage.empty()) submission_->tell(run_->answers.usage_report(submission_->ticket, number, *view()));
}

/// The hosts that have the job and may yet answer its launch, although the job has stopped waiting for them.
IdSet Job::late_hosts() const {
  IdSet late = run_->placement.nodes;
  for (const IdSet& others : {run_->answers.answered, run_->running->failed(), dvm_.hosts.lost(), dvm_.hosts.starting(),
                              dvm_.overlay.keepers().stalled()})
    late.erase(others);
  return late;
}

void Job::release() {
  clock_.reset();
  blame_blocked_plugin();
  answer_parent(Error("the job that spawned it is ending"));
  if (run_ && run_->holds_slots) {
    if (!(run_->placement.nodes & dvm_.hosts.lost()).empty()) submission_->has_lost_host = true;
    // The placement is kept even after a success, since a spawned job may yet fail and cause a restart.
    if (submission_->restarts && !is_spawned()) {
      submission_->restarts->keep(run_->placement);
    } else {
      dvm_.hosts.pool().release(run_->placement);
    }
    run_->watchers.insert(run_->placement.nodes);
    dvm_.inquiries.tell(run_->watchers, protocol::ForgetJob{id_});
  }
  handlers_.on_released(*this);
  hooks_.finish(own_failure_ ? own_failure_ : submission_->failure(), [this] { handle(Event::hooks_done); });
}

void Job::finish() { handlers_.on_ended(*this); }

/// If a plugin blocks a daemon that the job has waited for, the failure names it. A blocked daemon also holds up the
/// hosts below it.
void Job::blame_blocked_plugin() {
  const auto& failure = submission_->failure();
  if (!failure || is_spawned()) return;
  for (const auto& [id, stall] : dvm_.overlay.keepers().stalls()) {
    if (is_held_up_by(dvm_.overlay.shape().branch_of(id)))
      return submission_->reword(mca::held_up_by(stall.why.at(dvm_.hosts.place_of(IdSet::of(id))), *failure));
  }
}

bool Job::is_held_up_by(IdSet daemons) const {
  // Before it is placed, a job waits for room or else for the hosts.
  if (!run_) return obstacle_.empty() && submission_->failure()->kind() == Error::Kind::timeout;
  daemons.erase(run_->answers.answered);
  return !(daemons & run_->placement.nodes).empty();
}

/// When one host refuses a job or fails to come up, ranks may already have run on others. Then the failure says so. A
/// refusal gets status 2 only if none has, since that status promises that nothing ran.
void Job::reword_for_started_ranks() {
  const auto& failure = submission_->failure();
  if (!failure || is_spawned()) return;
  if (run_->answers.started_on.empty()) {
    if (run_->was_refused && !is_restart()) submission_->reword(verdict::with_status(*failure, status::usage));
    return;
  }
  if (!run_->was_refused && !submission_->failed_with_startup) return;
  const auto cause = concat(failure->cause(), "; ranks had already started on ",
                            dvm_.hosts.names_of(run_->answers.started_on).to_string());
  submission_->reword(failure->reworded(cause, failure->remedy()));
}

}  // namespace muster::head
