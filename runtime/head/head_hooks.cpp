#include "runtime/head/head_hooks.hpp"

#include "framework/toolbox/words.hpp"
#include "runtime/parameters/all.hpp"

namespace muster::head {

namespace {

/// Long enough for most hosts that lack a hook to be named in one line.
constexpr Duration time_to_gather_missing_hooks = std::chrono::milliseconds(500);
constexpr Duration short_wait = std::chrono::seconds(2);
/// Bounds the report when every host fails in different words.
constexpr std::size_t most_failures_shown = 10;

double in_seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

std::uint64_t size_asked_for(const protocol::PlacementRequest& request) {
  std::uint64_t size = 0;
  for (const protocol::ProgramRequest& program : request.programs) {
    if (program.count == 0) return 0;
    size += program.count;
  }
  return size;
}

}  // namespace

// ---- What the hooks see

muster_job_facts HeadHooks::facts() const {
  return {.id = job_.submission.number_of(job_.id),
          .name = name_.c_str(),
          .parent = job_.parent,
          .is_dry_run = job_.request.dry_run ? 1 : 0,
          .program_count = static_cast<std::uint32_t>(job_.request.spec.programs.size()),
          .size = view_ != nullptr ? view_->size() : 0,
          .host_count = view_ != nullptr ? view_->host_count() : 0,
          .host = dvm_.registry.services().host_name.c_str(),
          .requested_size = size_asked_for(job_.request.placement),
          .time_limit = in_seconds(job_.submission.timeout),
          .elapsed = in_seconds(elapsed_),
          .status = failure_ ? failure_->status() : 0,
          .place = failure_ ? failure_->place().c_str() : nullptr,
          .cause = failure_ ? failure_->cause().c_str() : nullptr,
          .remedy = failure_ ? failure_->remedy().c_str() : nullptr,
          .restart_count = job_.submission.restart_count(),
          .max_restarts = job_.request.spec.max_restarts,
          .has_devices = job_.request.placement.wants_devices() ? 1 : 0};
}

Environment HeadHooks::environment() const {
  Environment all = job_.request.spec.forward_environment ? *job_.submission.environment : Environment();
  all.overlay(job_.request.spec.variables);
  return all;
}

muster_submitter_facts HeadHooks::submitter() const {
  const client::Submitter& who = *job_.submission.submitter;
  return {who.umask, static_cast<std::uint32_t>(who.limits.size()), who.limits.data()};
}

void HeadHooks::set_time_limit(Duration limit) {
  if (job_.parent == 0) job_.submission.timeout = limit;
}

HeadHooks::Host HeadHooks::host(std::uint32_t index, const std::string& hook) const {
  Host host{view_->host_name(index), view_->ranks_on(index).size()};
  if (const auto own = reports_.find(hook); own != reports_.end()) {
    const auto report = own->second.find(view_->layout().daemons[index]);
    if (report != own->second.end()) host.report = *report->second;
  }
  return host;
}

// ---- The start

void HeadHooks::launched(const JobView& view) {
  view_ = &view;
  launched_at_ = dvm_.loop().now();
  if (!chain_.holds_ranks()) return;
  // A host that is not prepared has sent its failure, which may arrive after its answer.
  const auto all_prepared = std::make_shared<bool>(true);
  auto on_complete = [this, all_prepared] {
    warn_of_missing_hooks();
    if (*all_prepared) start_ranks();
  };
  auto on_answer = [all_prepared](const IdSet& /*who*/, BytesView is_prepared) {
    if (!decode<bool>(is_prepared)) *all_prepared = false;
  };
  preparing_ = dvm_.inquiries.ask(view.layout().daemons, protocol::AwaitPrepared{job_.id}, {on_complete, on_answer});
}

void HeadHooks::start_ranks() {
  const auto start = [this](protocol::Coordinator coordinator) {
    dvm_.inquiries.tell(view_->layout().daemons, protocol::StartRanks{job_.id, std::move(coordinator)});
  };
  if (!chain_.needs_coordinator()) return start({});
  const auto warn = [this](const std::string& words) { job_.submission.warn(words); };
  search_.emplace(dvm_, *view_, CoordinatorSearch::Handlers{start, warn});
}

void HeadHooks::note_missing(DaemonId daemon, const std::string& hook) {
  missing_hooks_[hook].insert(daemon);
  if (!missing_hooks_timer_)
    missing_hooks_timer_ = dvm_.loop().after(time_to_gather_missing_hooks, [this] { warn_of_missing_hooks(); });
}

void HeadHooks::warn_of_missing_hooks() {
  missing_hooks_timer_.reset();
  for (const auto& [hook, daemons] : std::exchange(missing_hooks_, {})) {
    job_.submission.warn(concat("the job runs without the jobhook ", in_quotes(hook), " on ",
                                dvm_.hosts.place_of(daemons), "; install it there, or name it in ",
                                parameter::required_hooks.name, " to have such jobs refused"));
  }
}

// ---- The end

void HeadHooks::end_on(const IdSet& daemons, Callback on_done) {
  if (daemons.empty()) return on_done();
  begin_waiting(std::move(on_done));
  auto on_failure = [this](const IdSet& who, const Error& why) { on_failed_(why.at(dvm_.hosts.place_of(who))); };
  ending_ =
      dvm_.inquiries.ask(daemons, protocol::EndHooks{job_.id},
                         {[this] { stop_waiting(); }, std::bind_front(&HeadHooks::take_results, this), on_failure});
  if (const IdSet lost = daemons & dvm_.hosts.lost(); !lost.empty())
    on_failure(lost, Error("lost before the job's hooks had ended there"));
}

void HeadHooks::take_results(const IdSet& daemons, BytesView answer) {
  auto results = decode<protocol::HookResults>(answer);
  for (NamedValue& report : results.reports) {
    const auto text = std::make_shared<const std::string>(std::move(report.value));
    for (const DaemonId daemon : daemons) reports_[report.name][daemon] = text;
  }
  for (Error& why : results.failures) {
    if (host_failures_.size() >= most_failures_shown && !host_failures_.contains(why.what()))
      why = Error("its hooks have failed too");
    host_failures_.try_emplace(why.what(), why, IdSet()).first->second.second.insert(daemons);
  }
}

void HeadHooks::hosts_lost(const IdSet& daemons, const Error& why) {
  if (ending_ && !(ending_->awaited() & daemons).empty())
    on_failed_(Error(concat(why.cause(), ", before the job's hooks had ended there"), why.remedy()).at(why.place()));
}

void HeadHooks::finish(const std::optional<Error>& failure, Callback on_done) {
  warn_of_missing_hooks();
  if (job_.request.dry_run || !chain_.awaits(hooks::job_finished)) return on_done();
  failure_ = failure;
  if (view_ != nullptr) elapsed_ = dvm_.loop().now() - launched_at_;
  begin_waiting(std::move(on_done));
  // Later hooks see an earlier hook's failure, so that they record the status that the user gets.
  const auto on_failure = [this](const Error& why) {
    if (!failure_) failure_ = why;
    on_failed_(why);
  };
  permit_ = dvm_.job_finished_limit.acquire(
      [this, on_failure] { chain_.end(hooks::job_finished, on_failure, [this] { stop_waiting(); }); });
}

void HeadHooks::begin_waiting(Callback on_done) {
  on_done_ = std::move(on_done);
  if (has_short_waits_) shorten_waits();
}

void HeadHooks::stop_waiting() {
  wait_timer_.reset();
  ending_.reset();
  chain_.cancel();
  permit_.reset();
  for (const auto& [message, failure] : std::exchange(host_failures_, {}))
    on_failed_(failure.first.at(dvm_.hosts.place_of(failure.second)));
  std::exchange(on_done_, {})();
}

void HeadHooks::shorten_waits() {
  has_short_waits_ = true;
  if (!on_done_ || wait_timer_) return;
  wait_timer_ = dvm_.loop().after(short_wait, [this] {
    job_.submission.warn(
        concat("did not wait for the job's hooks on ", ending_ ? dvm_.hosts.place_of(ending_->awaited()) : "the head"));
    // Otherwise an epilog that cleans its host would still run when the next job starts there.
    if (ending_) dvm_.inquiries.tell(ending_->awaited(), protocol::AbandonHooks{job_.id});
    stop_waiting();
  });
}

}  // namespace muster::head
