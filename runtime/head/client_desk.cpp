#include "runtime/head/client_desk.hpp"

#include <csignal>

#include "framework/mca/guard.hpp"
#include "framework/os/installation.hpp"
#include "runtime/head/inspections.hpp"
#include "runtime/job/rank_environment.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::head {

namespace {

constexpr Duration time_to_flush = std::chrono::seconds(1);

Error ended_by(const std::string& cause, const std::string& remedy = {}) {
  return Error(cause, remedy, status::signalled + SIGTERM);
}

}  // namespace

// ---- Connections

std::function<void(client::Request)> ClientDesk::attach(std::unique_ptr<Connection> connection, Presenter* presenter) {
  const std::weak_ptr weak =
      clients_.emplace_back(std::make_shared<Session>(Session{std::move(connection), presenter}));
  clients_.back()->is_visitor = !dvm_.standing && std::exchange(has_had_client_, true);
  auto on_message = [this, weak](const Buffer& message) {
    const Client client = weak.lock();
    if (const auto failure = mca::guard({}, [&] { receive(client, client::read_request(message)); }))
      dismiss(client, *failure);
  };
  clients_.back()->connection->start(
      {on_message, [this] { finish_if_flushed(); }, [this, weak](const Error& /*why*/) { leave(weak.lock()); }});
  return [this, weak](client::Request request) {
    if (const Client client = weak.lock()) receive(client, std::move(request));
  };
}

void ClientDesk::receive(const Client& client, client::Request request) {
  Reader::require(client->environment || std::holds_alternative<client::Hello>(request), "it comes before the hello");
  std::visit([&](auto& kind) { serve(client, kind); }, request);
}

void ClientDesk::dismiss(const Client& client, const Error& why) {
  client::send(*client->connection, client::Fatal{why});
  leave(client);
}

void ClientDesk::dismiss_all(const Error& why) {
  for (const Client& client : std::list(clients_)) dismiss(client, why);
}

void ClientDesk::leave(const Client& client) {
  clients_.remove(client);
  for (const auto& [ticket, first_job] : std::exchange(client->unconfirmed, {})) {
    if (!client->submissions.contains(ticket))
      jobs_.fail_afterwards(first_job, Error("the client that ran the job has gone before it had written all output"));
    written_.confirm(first_job);
  }
  const Error why = ended_by("the client that ran the job has gone");
  for (const auto& [ticket, first_job] : std::exchange(client->submissions, {})) {
    Submission* submission = jobs_.submission_of(first_job);
    if (submission == nullptr) continue;
    submission->client.reset();
    for (const JobId id : submission->jobs) {
      if (JobStreams* streams = jobs_.get(id).streams()) streams->client_left();
    }
    jobs_.end(*submission, why, Job::Haste::hurried);
  }
  if (!dvm_.standing && !client->is_visitor) on_stop(why);
  finish_if_flushed();
}

bool ClientDesk::tell_all(const client::Event& event) {
  for (const Client& client : clients_) {
    if (client->is_visitor) continue;
    if (!client->is_swamped() || std::holds_alternative<client::Notice>(event)) client->send(event);
  }
  return std::ranges::count(clients_, false, &Session::is_visitor) > 0;
}

void ClientDesk::fail_stop(const Error& why) {
  for (const Client& client : clients_) {
    if (client->awaits_stop) client->send(client::Lingering{why});
  }
}

void ClientDesk::flush(Callback on_flushed) {
  on_flushed_ = std::move(on_flushed);
  flush_timer_ = dvm_.loop().after(time_to_flush, [this] { std::exchange(on_flushed_, {})(); });
  finish_if_flushed();
}

void ClientDesk::finish_if_flushed() {
  if (on_flushed_ && std::ranges::all_of(clients_, [](const Client& one) { return one->connection->backlog() == 0; })) {
    flush_timer_ = dvm_.loop().after({}, std::exchange(on_flushed_, {}));
  }
}

// ---- A client's own jobs

void ClientDesk::serve(const Client& client, client::Hello& hello) {
  if (hello.version != version()) {
    throw Error(concat("the DVM runs Muster ", version(), ", and this client is ", hello.version),
                "use the same version for both, or start the DVM again");
  }
  client->environment = std::make_shared<const Environment>(without_outer_launcher(std::move(hello.environment)));
}

void ClientDesk::serve(const Client& client, client::Submitter& submitter) {
  client->submitter = std::make_shared<const client::Submitter>(std::move(submitter));
}

void ClientDesk::serve(const Client& client, client::Submit& request) {
  if (request.confirms_output) written_.expect(client->unconfirmed[request.ticket] = jobs_.last_id() + 1);
  jobs_.submit(client, std::move(request));
}

void ClientDesk::serve(const Client& client, const client::Written& written) {
  const auto job = client->unconfirmed.extract(written.ticket);
  if (!job) return;
  if (written.failure) jobs_.fail_afterwards(job.mapped(), *written.failure);
  written_.confirm(job.mapped());
}

void ClientDesk::serve(const Client& client, const client::Withdraw& /*request*/) {
  for (const auto& [ticket, first_job] : std::map(client->submissions)) {
    const Job* job = jobs_.find(first_job);
    if (job == nullptr || job->state() != Job::State::queued) continue;
    job->submission().was_cancelled = true;
    jobs_.end(job->submission(), ended_by("it was withdrawn"), Job::Haste::hurried);
  }
}

void ClientDesk::serve(const Client& client, client::Input& input) {
  auto submitted = client->submissions.find(input.ticket);
  if (submitted != client->submissions.end())
    jobs_.feed(*jobs_.submission_of(submitted->second), std::move(input.bytes));
}

void ClientDesk::serve(const Client& /*client*/, const protocol::Credit& credit) {
  dvm_.overlay.tree().send(credit.daemon, protocol::write(protocol::Note{credit}));
}

void ClientDesk::serve(const Client& client, const client::Interrupt& request) {
  for (const auto& [ticket, first_job] : std::map(client->submissions)) {
    Submission* submission = jobs_.submission_of(first_job);
    if (submission != nullptr)
      jobs_.end(*submission, request.why, request.at_once ? Job::Haste::at_once : Job::Haste::hurried);
  }
}

void ClientDesk::serve(const Client& client, const client::Forward& request) {
  for (const auto& [ticket, first_job] : client->submissions) {
    for (const JobId id : jobs_.submission_of(first_job)->jobs) jobs_.forward(jobs_.get(id), request.signal);
  }
}

void ClientDesk::serve(const Client& client, const client::Resize& request) {
  for (const auto& [ticket, first_job] : client->submissions) {
    for (const JobId id : jobs_.submission_of(first_job)->jobs) jobs_.get(id).resize(request.rows, request.columns);
  }
}

void ClientDesk::serve(const Client& client, const client::ListProcesses& request) {
  const auto submitted = client->submissions.find(request.ticket);
  if (submitted == client->submissions.end()) return;
  const Job* job = jobs_.find(jobs_.submission_of(submitted->second)->main_job);
  if (job == nullptr || job->view() == nullptr) return;
  client->listing_processes = survey_processes(
      dvm_, *job, [weak = std::weak_ptr(client)](client::ProcessTable table) { send_to(weak, std::move(table)); });
}

// ---- Any job

/// Runs the action, and answers with its error if it has one.
void ClientDesk::answer(const Client& client, client::Ticket ticket, const Callback& action) {
  if (const auto failure = mca::guard({}, action)) client->send(client::Finished{ticket, failure});
}

void ClientDesk::serve(const Client& client, const client::Signal& request) {
  answer(client, request.ticket, [&] {
    const JobId number = request.job ? *request.job : jobs_.only_number();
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

void ClientDesk::serve(const Client& client, const client::Kill& request) {
  answer(client, request.ticket, [&] {
    const JobId number = request.job ? *request.job : jobs_.only_number();
    jobs_.wait(number, [weak = std::weak_ptr(client), ticket = request.ticket](const client::Finished& /*end*/) {
      send_to(weak, client::Finished{ticket});
    });
    const Job* job = jobs_.find(number);
    Submission* submission = job != nullptr ? &job->submission() : jobs_.submission_of(number);
    if (submission == nullptr) return;
    submission->was_cancelled = true;
    jobs_.end(*submission, ended_by(concat("job ", number, " was ended by `muster kill`")), Job::Haste::hurried);
  });
}

void ClientDesk::serve(const Client& client, const client::Wait& request) {
  written_.await(request.job, [this, weak = std::weak_ptr(client), request] {
    const Client waiter = weak.lock();
    if (!waiter) return;
    answer(waiter, request.ticket, [&] {
      jobs_.wait(request.job, [weak, ticket = request.ticket](const client::Finished& end) {
        send_to(weak, client::Finished{ticket, end.failure, false, end.evidence});
      });
    });
  });
}

std::vector<const Job*> ClientDesk::jobs_meant(std::optional<JobId> number) const {
  IdSet ids = jobs_.ids();
  if (number) {
    const Submission* submission = jobs_.submission_of(*number);
    ids = submission != nullptr ? submission->jobs : IdSet::of(jobs_.get_by_number(*number).id());
  }
  std::vector<const Job*> placed;
  for (const JobId id : ids) {
    if (const Job& job = jobs_.get(id); job.view() != nullptr) placed.push_back(&job);
  }
  if (placed.empty() && number) throw usage_error(concat("job ", *number, " has not started"), "`muster ps` says why");
  if (placed.empty()) throw usage_error("no job is running", "`muster ps` lists the jobs");
  return placed;
}

void ClientDesk::serve(const Client& client, const client::ListStacks& request) {
  answer(client, 0, [&] {
    const auto jobs = jobs_meant(request.job);
    const stacks::Question question{request.full, client->environment->get("PATH").value_or(""), request.patience};
    pending_.add([&](const Callback& drop) {
      return survey_stacks(dvm_, jobs, question, {}, [weak = std::weak_ptr(client), drop](auto stacks) {
        send_to(weak, client::Stacks{0, std::move(stacks)});
        drop();
      });
    });
  });
}

void ClientDesk::serve(const Client& client, const client::ListJobs& /*request*/) {
  const IdSet every_job = IdSet::between(0, std::numeric_limits<JobId>::max());
  pending_.add([&](const Callback& drop) {
    return survey_ranks(dvm_, dvm_.hosts.listed(), every_job,
                        [this, weak = std::weak_ptr(client), drop](RankSurvey survey) {
                          client::JobTable table;
                          for (const auto& [id, job] : jobs_.all()) {
                            auto& row = table.jobs.emplace_back(job->row());
                            if (survey.jobs.contains(id)) row.ranks = std::move(survey.jobs[id]);
                          }
                          std::ranges::sort(table.jobs, {}, &client::JobRow::job);
                          send_to(weak, std::move(table));
                          drop();
                        });
  });
}

// ---- Hosts

void ClientDesk::hosts_changed() {
  awaiting_hosts_.remove_if([](const auto& is_answered) { return is_answered(); });
}

void ClientDesk::serve(const Client& client, const client::AwaitHosts& request) {
  awaiting_hosts_.emplace_back([&hosts = dvm_.hosts, weak = std::weak_ptr(client), request] {
    if (!hosts.launch_failure() && (!hosts.settled() || hosts.joined() < request.joined)) return weak.expired();
    send_to(weak, client::Finished{request.ticket, hosts.launch_failure()});
    return true;
  });
  hosts_changed();
}

void ClientDesk::serve(const Client& client, const client::ListHosts& request) {
  pending_.add([&](const Callback& drop) {
    return survey_hosts(dvm_, request.with_gpus, [weak = std::weak_ptr(client), drop](client::HostTable table) {
      send_to(weak, std::move(table));
      drop();
    });
  });
}

void ClientDesk::serve(const Client& client, const client::Check& request) {
  awaiting_hosts_.emplace_back([this, weak = std::weak_ptr(client), request] {
    if (!dvm_.hosts.settled()) return false;
    pending_.add([&](const Callback& drop) {
      return survey_fitness(dvm_, request.directory, [weak, drop](client::CheckReport report) {
        send_to(weak, std::move(report));
        drop();
      });
    });
    return true;
  });
  hosts_changed();
}

void ClientDesk::serve(const Client& client, const client::Stop& /*request*/) const {
  client->awaits_stop = true;
  on_stop(ended_by("the DVM was stopped"));
}

}  // namespace muster::head
