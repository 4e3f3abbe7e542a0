#include "runtime/head/control_desk.hpp"

#include <csignal>

#include "framework/mca/guard.hpp"
#include "runtime/head/inspections.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::head {

namespace {

/// Runs the action, and answers with its error if it has one.
void answer(const ClientPtr& client, client::Ticket ticket, const Callback& action) {
  if (const auto failure = mca::guard({}, action)) client->send(client::Finished{ticket, failure});
}

}  // namespace

void ControlDesk::serve(const ClientPtr& client, const client::Signal& request) {
  answer(client, request.ticket, [&] {
    const JobId number = request.job ? *request.job : jobs_.only_number();
    if (batches_.is_running(number))
      throw usage_error(concat(number, " is a batch"), "name one of its jobs, or end it with `muster kill`");
    Job& job = jobs_.get_by_number(number);
    if (job.view() == nullptr)
      throw usage_error(concat("job ", number, " has not started"), "`muster kill` removes it");
    if (request.rank && *request.rank >= job.view()->size()) {
      throw usage_error(concat("job ", number, " has no rank ", *request.rank),
                        concat("it has ", wording::ranks(IdSet::between(0, job.view()->size()))));
    }
    job.signal(request.rank, request.signal);
    client->send(client::Finished{request.ticket});
  });
}

void ControlDesk::serve(const ClientPtr& client, const client::Kill& request) {
  answer(client, request.ticket, [&] {
    const JobId number = request.job ? *request.job : jobs_.only_number();
    const bool is_batch = batches_.is_running(number);
    const Error why(concat(is_batch ? "batch " : "job ", number, " was ended by `muster kill`"), {},
                    status::signalled + SIGTERM);
    const auto on_ended = [weak = std::weak_ptr(client), ticket = request.ticket](const client::Finished& /*end*/) {
      send_to(weak, client::Finished{ticket});
    };
    if (is_batch) {
      jobs_.await_result(number, on_ended);
      batches_.cancel(number, why);
    } else {
      jobs_.wait(number, on_ended);
      jobs_.cancel(number, why);
    }
  });
}

void ControlDesk::serve(const ClientPtr& client, const client::Wait& request) {
  jobs_.await_result(request.job, [weak = std::weak_ptr(client), ticket = request.ticket](const client::Finished& end) {
    send_to(weak, client::Finished{ticket, end.failure, false, end.evidence});
  });
}

IdSet ControlDesk::ids_meant(JobId number) const {
  if (const Submission* submission = jobs_.submission_of(number)) return submission->jobs;
  if (!batches_.is_running(number)) return IdSet::of(jobs_.get_by_number(number).id());
  IdSet ids;
  for (const JobId first_job : batches_.jobs_of(number)) ids.insert(jobs_.submission_of(first_job)->jobs);
  return ids;
}

std::vector<const Job*> ControlDesk::jobs_meant(std::optional<JobId> number) const {
  std::vector<const Job*> placed;
  for (const JobId id : number ? ids_meant(*number) : jobs_.ids()) {
    if (const Job& job = jobs_.get(id); job.view() != nullptr) placed.push_back(&job);
  }
  if (placed.empty() && number) throw usage_error(concat("job ", *number, " has not started"), "`muster ps` says why");
  if (placed.empty()) throw usage_error("no job is running", "`muster ps` lists the jobs");
  return placed;
}

void ControlDesk::serve(const ClientPtr& client, const client::ListStacks& request) {
  answer(client, 0, [&] {
    const auto jobs = jobs_meant(request.job);
    const stacks::SampleOptions question{request.full, client->environment->get("PATH").value_or(""), request.patience};
    pending_.add([&](const Callback& drop) {
      return survey_stacks(dvm_, jobs, question, {}, [weak = std::weak_ptr(client), drop](auto stacks) {
        send_to(weak, client::Stacks{0, std::move(stacks)});
        drop();
      });
    });
  });
}

client::JobTable ControlDesk::table_of(RankSurvey survey, bool with_finished) const {
  client::JobTable table{batches_.rows()};
  if (with_finished) std::ranges::move(jobs_.history().rows(), std::back_inserter(table.jobs));
  for (const auto& [id, job] : jobs_.all()) {
    auto& row = table.jobs.emplace_back(job->row());
    if (survey.jobs.contains(id)) row.ranks = std::move(survey.jobs[id]);
  }
  std::ranges::sort(table.jobs, {}, &client::JobRow::job);
  return table;
}

void ControlDesk::serve(const ClientPtr& client, const client::ListJobs& request) {
  const IdSet every_job = IdSet::between(0, std::numeric_limits<JobId>::max());
  pending_.add([&](const Callback& drop) {
    return survey_ranks(
        dvm_, dvm_.hosts.listed(), every_job, [this, weak = std::weak_ptr(client), request, drop](RankSurvey survey) {
          survey.silent.erase(dvm_.hosts.starting());
          if (!survey.silent.empty()) {
            send_to(weak, client::Notice::warning(concat("no answer from ", dvm_.hosts.place_of(survey.silent),
                                                         "; any ranks there are not listed")));
          }
          send_to(weak, table_of(std::move(survey), request.with_finished));
          drop();
        });
  });
}

std::string ControlDesk::output_stem_of(JobId number) const {
  jobs_.check_number(number);
  if (batches_.is_running(number)) return batches_.output_stem_of(number);
  const Submission* submission = jobs_.submission_of(number);
  const History::Record* record = jobs_.history().find(number);
  if (submission == nullptr && record == nullptr) {
    throw usage_error(concat("the DVM has no record of the output of job ", number),
                      "a detached job's is in muster-DVM-JOB.out, in the folder where it was started");
  }
  if (const JobId batch = record != nullptr ? record->row.batch : submission->batch; batch != 0) {
    throw usage_error(concat("job ", number, " is one of batch ", batch),
                      "name the batch, or look in the folder of its --results");
  }
  return record != nullptr ? record->output_stem : submission->output_stem;
}

void ControlDesk::serve(const ClientPtr& client, const client::FindOutput& request) {
  answer(client, 0, [&] {
    std::string stem = output_stem_of(request.job);
    if (stem.empty())
      throw usage_error(concat("job ", request.job, " was not detached"),
                        "its output goes to the command that runs it");
    client->send(client::OutputFile{std::move(stem)});
  });
}

}  // namespace muster::head
