#include "runtime/head/jobs.hpp"

#include <csignal>

#include "framework/mca/guard.hpp"

namespace muster::head {

namespace {

/// Counted in runs of consecutive ids.
constexpr std::size_t most_dry_runs = 4096;

Error missing_job(JobId id, bool has_ended) {
  return usage_error(has_ended ? concat("job ", id, " has ended") : concat("there is no job ", id),
                     "`muster ps` lists the jobs");
}

}  // namespace

Jobs::Jobs(Dvm& dvm, JobId last_id)
    : dvm_(dvm),
      handlers_{[this](Job& job, const Error& why, Job::EndMode mode, Restartable restartable) {
                  end(job.submission(), why, mode, restartable);
                },
                [this](Job& job) { scheduler_.remove(job); },
                std::bind_front(&Jobs::ended, this),
                [this] { scheduler_.wake(); },
                std::bind_front(&Jobs::find, this),
                [this](Job& job) { monitor_of(job.submission()).time_is_up(); }},
      last_id_(last_id),
      scheduler_(dvm),
      disposal_(dvm.loop()) {}

// ---- Beginning

void Jobs::submit(const ClientPtr& client, client::Submit request) {
  auto refusal = closed_ ? closed_ : client->refusal;
  if (!refusal)
    refusal = mca::guard({}, [&] { std::ranges::for_each(request.after, std::bind_front(&Jobs::check_number, this)); });
  if (refusal)
    return client->send(client::Finished{.ticket = request.ticket, .failure = refusal, .forbids_retry = true});
  const JobId id = last_id_ + 1;
  if (request.confirms_output) written_.expect(client->unconfirmed[request.ticket] = id);
  if (request.dry_run && client->first_dry_run == 0) client->first_dry_run = id;
  auto submission = std::make_shared<Submission>(client, request, id);
  submission->hosts_at_first = dvm_.hosts.pool().nodes().size();
  const IdSet after = submission->awaited = std::exchange(request.after, {});
  client->send(client::Accepted{request.ticket, id});
  Job& job = add(submission, std::move(request), nullptr);
  client->submissions[submission->ticket] = id;
  if (const Duration limit = job.request().spec.supervision.stall_timeout; limit > Duration::zero())
    monitor_of(*submission).watch_for_stall(limit);
  submissions_[id] = std::move(submission);
  job.submit();
  for (const JobId earlier : after)
    await_result(earlier, std::bind_front(&Jobs::earlier_job_finished, this, id, earlier));
}

/// A job that is skipped is first reported as queued, so that its client shows its id however soon the earlier job has
/// failed.
void Jobs::earlier_job_finished(JobId first_job, JobId earlier, const client::Finished& outcome) {
  Job* job = find(first_job);
  if (job == nullptr || job->state() != Job::State::queued) return;
  if (outcome.failure) {
    job->wait_for(concat("it comes after job ", earlier));
    return job->fail(Error(concat("skipped, since it comes after job ", earlier, ", which has not succeeded"),
                           concat("`muster wait ", earlier, "` says why")));
  }
  job->submission().awaited.erase(earlier);
  scheduler_.reconsider(*job);
}

void Jobs::spawn(const Job& parent, client::Submit request, std::unique_ptr<SpawnOrigin> origin) {
  if (parent.state() != Job::State::running) return origin->reply(Error("the job that spawns is ending"));
  request.placement.memory_per_rank = parent.request().placement.memory_per_rank;
  add(parent.shared_submission(), std::move(request), std::move(origin)).submit();
}

Job& Jobs::add(const std::shared_ptr<Submission>& submission, client::Submit request,
               std::unique_ptr<SpawnOrigin> origin) {
  const JobId id = ++last_id_;
  auto job = std::make_unique<Job>(dvm_, handlers_, id, submission, std::move(request), std::move(origin));
  submission->jobs.insert(id);
  scheduler_.add(*job);
  return *(jobs_[id] = std::move(job));
}

/// A batch takes over the id of its client's first dry run, if there was one. A new id would shift its jobs' ids, which
/// name their folders.
JobId Jobs::take_id_for_batch(const Client& client) {
  if (client.first_dry_run == 0) return ++last_id_;
  dry_runs_.erase(client.first_dry_run);
  return client.first_dry_run;
}

// ---- Finding

Job* Jobs::find(JobId id) const {
  auto found = jobs_.find(id);
  return found == jobs_.end() ? nullptr : found->second.get();
}

Job& Jobs::get(JobId id) const {
  if (Job* job = find(id)) return *job;
  throw missing_job(id, id > 0 && id <= last_id_);
}

void Jobs::check_number(JobId number) const {
  if (number == 0 || number > last_id_ || later_attempts_.contains(number) || dry_runs_.contains(number))
    throw missing_job(number, false);
}

Job& Jobs::get_by_number(JobId number) const {
  check_number(number);
  const Submission* submission = submission_of(number);
  Job* attempt = submission != nullptr ? find(submission->main_job) : nullptr;
  return attempt != nullptr ? *attempt : get(number);
}

JobId Jobs::only_number() const {
  if (submissions_.size() == 1) return submissions_.begin()->first;
  throw usage_error(submissions_.empty() ? "there is no job" : "there are several jobs",
                    "name one that `muster ps` lists");
}

IdSet Jobs::ids() const {
  IdSet ids;
  for (const auto& job : jobs_) ids.insert(job.first);
  return ids;
}

/// The action may end any job, and so change `ids`.
void Jobs::for_each(const IdSet& ids, const std::function<void(Job&)>& action) const {
  for (const JobId id : IdSet(ids)) {
    if (Job* job = find(id)) action(*job);
  }
}

Submission* Jobs::submission_of(JobId first_job) const {
  auto found = submissions_.find(first_job);
  return found == submissions_.end() ? nullptr : found->second.get();
}

/// The id may be that of a spawned job, or of a first job that has ended while its submission goes on.
Submission* Jobs::submission_meant(JobId id) const {
  const Job* job = find(id);
  return job != nullptr ? &job->submission() : submission_of(id);
}

void Jobs::wait(JobId id, Submission::Waiter on_finished) {
  check_number(id);
  if (Submission* submission = submission_meant(id)) return submission->add_waiter(std::move(on_finished));
  on_finished(history_.outcome_of(id));
}

void Jobs::await_result(JobId id, const Submission::Waiter& on_known) {
  written_.await(id, [this, id, on_known] {
    if (const auto unknown = mca::guard({}, [&] { wait(id, on_known); })) on_known({.failure = unknown});
  });
}

/// Input that is recorded for restarts counts as taken at once, since an attempt may end before it has confirmed any.
void Jobs::feed(Submission& submission, Bytes bytes) const {
  const bool is_recorded = submission.restarts && submission.restarts->input.add(bytes);
  if (is_recorded) submission.tell(client::InputTaken{submission.ticket, bytes.size()});
  const Job* job = find(submission.main_job);
  if (job != nullptr && job->streams() != nullptr) job->streams()->input(std::move(bytes), !is_recorded);
}

void Jobs::forward(Job& job, int signal) {
  if (signal == SIGSTOP || signal == SIGCONT) job.submission().is_suspended = signal == SIGSTOP;
  if (job.state() != Job::State::queued) return job.signal(std::nullopt, signal);
  if (signal == SIGSTOP) scheduler_.suspend(job);
  if (signal == SIGCONT) scheduler_.resume(job);
}

// ---- Ending

void Jobs::signal_host(DaemonId daemon, int signal) {
  for (const auto& [id, job] : jobs_) job->signal_host(daemon, signal);
}

void Jobs::end(Submission& submission, const Error& why, Job::EndMode mode, Restartable restartable) {
  submission.fail(why, restartable);
  for_each(submission.jobs, [mode](Job& job) { job.end(mode); });
}

void Jobs::cancel(JobId id, const Error& why) {
  Submission* submission = submission_meant(id);
  if (submission == nullptr) return;
  submission->forbids_retry = true;
  end(*submission, why, Job::EndMode::time_limited);
}

void Jobs::close(const Error& why, Job::EndMode mode) {
  if (!closed_) closed_ = why;
  for (const auto& [id, submission] : std::map(submissions_)) {
    if (submissions_.contains(id)) end(*submission, why, mode);
  }
}

TimeoutMonitor& Jobs::monitor_of(Submission& submission) {
  return monitors_.try_emplace(submission.first_job, dvm_, *this, submission).first->second;
}

void Jobs::ended(Job& job) {
  const JobId id = job.id();
  // The job is destroyed later, since it is still in the middle of a transition.
  disposal_.add([last_owner = std::shared_ptr(std::move(jobs_.extract(id).mapped()))] {});
  Submission& submission = job.submission();
  submission.jobs.erase(id);
  if (job.is_spawned()) history_.add_outcome(id, submission.outcome());
  // A plain `muster run` ends with its job, and so leaves nobody to list it.
  const bool gets_record = !job.request().dry_run && (dvm_.standing || submission.batch != 0);
  if (gets_record && !job.is_spawned()) submission.row = job.row();
  if (submission.jobs.empty() && !restart(job.shared_submission())) {
    submissions_.erase(submission.first_job);
    monitors_.erase(submission.first_job);
    if (gets_record) {
      history_.add({std::move(submission.row), submission.outcome(), submission.output_stem});
    } else if (!job.request().dry_run) {
      history_.add_outcome(submission.first_job, submission.outcome());
    } else {
      dry_runs_.insert(id);
      if (dry_runs_.ranges().size() > most_dry_runs) dry_runs_.erase(IdSet::Range(dry_runs_.ranges().front()));
    }
    submission.finish();
  }
  on_ended(id);
}

/// All jobs of an attempt have ended. Returns whether another has been queued.
bool Jobs::restart(const std::shared_ptr<Submission>& submission) {
  Restarts* restarts = submission->restarts.get();
  if (restarts == nullptr) return false;
  const Duration limit = submission->timeout;
  if (submission->will_restart() && limit > Duration::zero() && dvm_.loop().now() - submission->started >= limit)
    submission->fail(timeout_error(dvm_, limit, submission->main_job, {}));
  if (!submission->will_restart() || !restarts->has_placement()) {
    restarts->release(dvm_.hosts.pool());
    scheduler_.wake();
    return false;
  }
  restarts->count_one();
  submission->main_job = last_id_ + 1;
  later_attempts_.insert(submission->main_job);
  Job& job = add(submission, restarts->request(), nullptr);
  if (submission->is_suspended) scheduler_.suspend(job);
  return true;
}

// ---- Hosts

void Jobs::hosts_changed() {
  scheduler_.wake();
  if (dvm_.hosts.startup_is_over()) for_each(ids(), [](Job& job) { job.startup_ended(); });
}

void Jobs::hosts_lost(const IdSet& daemons, const Error& why) {
  if (const auto& failure = dvm_.hosts.startup_failure()) {
    for (const auto& [id, submission] : submissions_) {
      if (!submission->failure()) submission->failed_with_startup = true;
    }
    return close(*failure, Job::EndMode::graceful);
  }
  for_each(ids(), [&](Job& job) { job.hosts_lost(daemons, why); });
}

}  // namespace muster::head
