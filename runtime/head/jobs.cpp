#include "runtime/head/jobs.hpp"

#include <csignal>

namespace muster::head {

namespace {

constexpr std::size_t failures_remembered = 4096;

Error missing_job(JobId id, bool has_ended) {
  return usage_error(has_ended ? concat("job ", id, " has ended") : concat("there is no job ", id),
                     "`muster ps` lists the jobs");
}

}  // namespace

Jobs::Jobs(Dvm& dvm, JobId last_id)
    : dvm_(dvm),
      handlers_{
          [this](Job& job, const Error& why, Job::Haste haste, Fate fate) { end(job.submission(), why, haste, fate); },
          [this](Job& job) { scheduler_.remove(job); },
          std::bind_front(&Jobs::ended, this),
          [this] { scheduler_.wake(); },
          std::bind_front(&Jobs::find, this),
          [this](Job& job) { examiner_of(job.submission()).time_is_up(); }},
      last_id_(last_id),
      scheduler_(dvm),
      disposal_(dvm.loop()) {}

// ---- Beginning

void Jobs::submit(const std::shared_ptr<Session>& session, client::Submit request) {
  if (closed_) return session->send(client::Finished{request.ticket, closed_});
  const JobId id = last_id_ + 1;
  auto submission = std::make_shared<Submission>(session, request, id);
  session->send(client::Accepted{request.ticket, id});
  Job& job = add(submission, std::move(request), nullptr);
  session->submissions[submission->ticket] = id;
  if (const Duration limit = job.request().spec.supervision.stall_timeout; limit > Duration::zero())
    examiner_of(*submission).watch_for_stall(limit);
  submissions_[id] = std::move(submission);
  job.submit();
}

void Jobs::spawn(const Job& parent, client::Submit request, std::unique_ptr<Parentage> parentage) {
  if (parent.state() != Job::State::running) return parentage->reply(Error("the job that spawns is ending"));
  request.placement.memory_per_rank = parent.request().placement.memory_per_rank;
  add(parent.shared_submission(), std::move(request), std::move(parentage)).submit();
}

Job& Jobs::add(const std::shared_ptr<Submission>& submission, client::Submit request,
               std::unique_ptr<Parentage> parentage) {
  const JobId id = ++last_id_;
  auto job = std::make_unique<Job>(dvm_, handlers_, id, submission, std::move(request), std::move(parentage));
  submission->jobs.insert(id);
  scheduler_.add(*job);
  return *(jobs_[id] = std::move(job));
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

void Jobs::refuse_if_hidden(JobId number) const {
  if (later_attempts_.contains(number)) throw missing_job(number, false);
}

Job& Jobs::get_by_number(JobId number) const {
  refuse_if_hidden(number);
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

void Jobs::wait(JobId id, Submission::Waiter on_finished) {
  refuse_if_hidden(id);
  const bool is_over = id > 0 && id <= last_id_ && find(id) == nullptr;
  Submission* submission = is_over ? submission_of(id) : &get(id).submission();
  if (submission != nullptr) return submission->add_waiter(std::move(on_finished));
  if (auto failure = failures_.find(id); failure != failures_.end()) return on_finished(failure->second);
  if (id <= forgotten_) {
    throw usage_error(concat("job ", id, " ended too long ago for its status to be known"),
                      "`muster batch --log` keeps every status");
  }
  on_finished({});
}

/// What is recorded for restarts counts as taken at once, since an attempt may end before it has said so.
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

void Jobs::end(Submission& submission, const Error& why, Job::Haste haste, Fate fate) {
  submission.fail(why, fate);
  for_each(submission.jobs, [haste](Job& job) { job.end(haste); });
}

void Jobs::close(const Error& why, Job::Haste haste) {
  if (!closed_) closed_ = why;
  for (const auto& [id, submission] : std::map(submissions_)) {
    if (submissions_.contains(id)) end(*submission, why, haste);
  }
}

Examiner& Jobs::examiner_of(Submission& submission) {
  return examiners_.try_emplace(submission.first_job, dvm_, *this, submission).first->second;
}

void Jobs::fail_afterwards(JobId first_job, const Error& why) { remember(first_job, {.failure = why}); }

void Jobs::remember(JobId id, client::Finished outcome) {
  if (outcome.failure) failures_.emplace(id, std::move(outcome));
  if (failures_.size() > failures_remembered)
    forgotten_ = std::max(forgotten_, failures_.extract(failures_.begin()).key());
}

void Jobs::ended(Job& job) {
  const JobId id = job.id();
  // It is still in the middle of a transition.
  disposal_.add([doomed = std::shared_ptr(std::move(jobs_.extract(id).mapped()))] {});
  Submission& submission = job.submission();
  submission.jobs.erase(id);
  if (job.is_spawned()) remember(id, submission.outcome());
  if (submission.jobs.empty() && !restart(job.shared_submission())) {
    submissions_.erase(submission.first_job);
    examiners_.erase(submission.first_job);
    remember(submission.first_job, submission.outcome());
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
  if (dvm_.hosts.settled()) for_each(ids(), [](Job& job) { job.hosts_settled(); });
}

void Jobs::hosts_lost(const IdSet& daemons, const Error& why) {
  if (const auto& failure = dvm_.hosts.launch_failure()) return close(*failure, Job::Haste::patient);
  for_each(ids(), [&](Job& job) { job.hosts_lost(daemons, why); });
}

}  // namespace muster::head
