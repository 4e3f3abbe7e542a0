#include "runtime/head/timeout_monitor.hpp"

#include "runtime/head/inspections.hpp"
#include "runtime/head/jobs.hpp"
#include "runtime/parameters/all.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::head {

namespace {

constexpr int looks_per_limit = 20;
constexpr Duration shortest_period = std::chrono::milliseconds(100);
constexpr Duration longest_period = std::chrono::seconds(30);
/// A stall takes at least this many looks, since the clock alone would also count the time for which a scheduler has
/// suspended the whole job.
constexpr unsigned fewest_looks = 5;

bool has_any_process(const std::vector<protocol::JobStacks>& jobs) {
  const auto lives = [](const protocol::StackGroup& group) {
    return !group.stack || group.stack->activity < stacks::Activity::starting;
  };
  return std::ranges::any_of(jobs, [&](const auto& job) { return std::ranges::any_of(job.groups, lives); });
}

}  // namespace

std::vector<const Job*> TimeoutMonitor::members() const {
  std::vector<const Job*> all;
  for (const JobId id : submission_.jobs) all.push_back(&jobs_.get(id));
  return all;
}

IdSet TimeoutMonitor::busy_daemons() const {
  IdSet daemons;
  for (const Job* job : members()) daemons.insert(job->busy_daemons());
  return daemons;
}

Handle TimeoutMonitor::take_stacks(const IdSet& skipped, std::function<void(Report)> done) const {
  const auto jobs = members();
  const Parameters& parameters = jobs.front()->registry().parameters();
  if (!parameters.boolean(parameter::stacks_on_timeout))
    return dvm_.loop().after({}, std::bind_front(std::move(done), Report()));
  const stacks::SampleOptions question{.search_path = submission_.environment->get("PATH").value_or(""),
                                       .patience = parameters.duration(parameter::stacks_sample_timeout)};
  return survey_stacks(dvm_, jobs, question, skipped, std::move(done));
}

void TimeoutMonitor::show(Report report) const {
  if (has_any_process(report)) submission_.tell(client::Stacks{submission_.ticket, std::move(report)});
}

// ---- The time limit

/// False if the ranks have ended meanwhile, or are being ended.
bool TimeoutMonitor::is_any_examined() const {
  return std::ranges::count(members(), Job::State::examining, &Job::state) > 0;
}

void TimeoutMonitor::time_is_up() {
  if (timing_out_) return;
  timing_out_ = survey_ranks(dvm_, busy_daemons(), submission_.jobs, [this](const RankSurvey& survey) {
    if (!is_any_examined()) return timing_out_.reset();
    const Error why = timeout_error(dvm_, submission_.timeout, submission_.main_job, survey);
    // The timeout is noted before the sampling, so that it gives the status whatever the ranks do meanwhile. If a
    // failure that the job survived gives the status anyway, it is noted later, or its message would come before the
    // stacks.
    if (!submission_.failure()) submission_.fail(why);
    timing_out_ = take_stacks(survey.silent, [this, why](Report report) {
      if (is_any_examined()) show(std::move(report));
      jobs_.end(submission_, why, Job::EndMode::time_limited);
    });
  });
}

// ---- Stalls

void TimeoutMonitor::watch_for_stall(Duration limit) {
  stall_limit_ = limit;
  look_later(true);
}

Duration TimeoutMonitor::period() const {
  return std::clamp(stall_limit_ / looks_per_limit, shortest_period, longest_period);
}

void TimeoutMonitor::look_later(bool has_progressed) {
  if (has_progressed) quiet_since_ = dvm_.loop().now();
  quiet_looks_ = has_progressed ? 0 : quiet_looks_ + 1;
  if (quiet_looks_ >= fewest_looks && dvm_.loop().now() - quiet_since_ >= stall_limit_) return end_for_stall();
  stall_step_ = dvm_.loop().after(period(), [this] { look(std::bind_front(&TimeoutMonitor::look_later, this)); });
}

/// Whatever keeps a host from answering, or the job from running, has a deadline of its own.
void TimeoutMonitor::look(const std::function<void(bool has_progressed)>& done) {
  const auto jobs = members();
  const IdSet daemons = busy_daemons();
  if (daemons.empty() || submission_.is_ending() || std::ranges::any_of(jobs, &Job::is_paused)) return done(true);
  const auto has_progressed = std::make_shared<bool>();
  auto on_answer = [has_progressed](const IdSet& /*who*/, BytesView what) { *has_progressed |= decode<bool>(what); };
  auto on_failure = [this, has_progressed](const IdSet& /*who*/, const Error& why) {
    *has_progressed = true;
    submission_.warn_once("--stall-timeout cannot tell whether a rank that runs is waiting: " + why.cause());
  };
  const Duration patience = jobs.front()->registry().parameters().duration(parameter::stacks_sample_timeout);
  const auto conclude = [this, done, has_progressed, asked = submission_.jobs] {
    done(*has_progressed || submission_.jobs != asked || submission_.is_ending() || busy_daemons().empty());
  };
  stall_step_ = dvm_.inquiries.ask(daemons, protocol::TellProgress{submission_.jobs, patience},
                                   {conclude, on_answer, on_failure});
}

/// The sample may take seconds, in which the job may go on after all.
void TimeoutMonitor::end_for_stall() {
  stall_step_ = take_stacks({}, [this, sampled = submission_.jobs](const Report& report) {
    look([this, sampled, report](bool has_progressed) {
      const bool has_stalled = !has_progressed && submission_.jobs == sampled;
      look_later(true);
      if (!has_stalled) return;
      show(report);
      const Error why(concat("the job has stalled: for ", wording::seconds(stall_limit_),
                             " no rank has written output or computed"),
                      "look at what the ranks wait for, or raise --stall-timeout", status::timeout);
      jobs_.end(submission_, why, Job::EndMode::time_limited, Restartable::yes);
    });
  });
}

}  // namespace muster::head
