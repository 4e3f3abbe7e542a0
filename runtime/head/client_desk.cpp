#include "runtime/head/client_desk.hpp"

#include <csignal>

#include "framework/mca/guard.hpp"
#include "framework/os/installation.hpp"
#include "runtime/head/inspections.hpp"
#include "runtime/job/rank_environment.hpp"

namespace muster::head {

namespace {

constexpr Duration time_to_flush = std::chrono::seconds(1);

Error ended_by(const std::string& cause, const std::string& remedy = {}) {
  return Error(cause, remedy, status::signalled + SIGTERM);
}

}  // namespace

// ---- Connections

std::function<void(client::Request)> ClientDesk::attach(std::unique_ptr<Connection> connection, EventSink* sink) {
  const std::weak_ptr weak = clients_.emplace_back(std::make_shared<Client>(Client{std::move(connection), sink}));
  clients_.back()->is_visitor = !dvm_.standing && std::exchange(has_had_client_, true);
  auto on_message = [this, weak](const Buffer& message) {
    const ClientPtr client = weak.lock();
    if (const auto failure = mca::guard({}, [&] { receive(client, client::read_request(message)); }))
      disconnect(client, *failure);
  };
  clients_.back()->connection->start(
      {on_message, [this] { finish_if_flushed(); }, [this, weak](const Error& /*why*/) { remove(weak.lock()); }});
  return [this, weak](client::Request request) {
    if (const ClientPtr client = weak.lock()) receive(client, std::move(request));
  };
}

void ClientDesk::receive(const ClientPtr& client, client::Request request) {
  Reader::require(client->environment || std::holds_alternative<client::Hello>(request), "it comes before the hello");
  const auto dispatch = [&](auto& kind) {
    if constexpr (requires { host_desk_.serve(client, kind); }) {
      host_desk_.serve(client, kind);
    } else if constexpr (requires { control_desk_.serve(client, kind); }) {
      control_desk_.serve(client, kind);
    } else if constexpr (requires { batches_.serve(client, kind); }) {
      batches_.serve(client, kind);
    } else {
      serve(client, kind);
    }
  };
  std::visit(dispatch, request);
}

void ClientDesk::disconnect(const ClientPtr& client, const Error& why) {
  client::send(*client->connection, client::Fatal{why});
  remove(client);
}

void ClientDesk::disconnect_all(const Error& why) {
  for (const ClientPtr& client : std::list(clients_)) disconnect(client, why);
}

void ClientDesk::remove(const ClientPtr& client) {
  clients_.remove(client);
  const Error unwritten("the client that ran the job has gone before it had written all output");
  for (const auto& [ticket, first_job] : std::exchange(client->unconfirmed, {})) {
    if (!client->submissions.contains(ticket)) jobs_.history().add_outcome(first_job, {.failure = unwritten});
    jobs_.written().confirm(first_job);
  }
  batches_.client_left(*client);
  const Error why = ended_by("the client that ran the job has gone");
  for (const auto& [ticket, first_job] : std::exchange(client->submissions, {})) {
    Submission* submission = jobs_.submission_of(first_job);
    if (submission == nullptr) continue;
    submission->client.reset();
    for (const JobId id : submission->jobs) {
      if (JobStreams* streams = jobs_.get(id).streams()) streams->client_left();
    }
    jobs_.end(*submission, why, Job::EndMode::time_limited);
  }
  if (!dvm_.standing && !client->is_visitor) on_stop(why);
  finish_if_flushed();
}

bool ClientDesk::tell_all(const client::Event& event) {
  for (const ClientPtr& client : clients_) {
    if (client->is_visitor) continue;
    if (!client->is_backlogged() || std::holds_alternative<client::Notice>(event)) client->send(event);
  }
  return std::ranges::count(clients_, false, &Client::is_visitor) > 0;
}

void ClientDesk::report_lingering(const Error& why) {
  for (const ClientPtr& client : clients_) {
    if (client->awaits_stop) client->send(client::Lingering{why});
  }
}

void ClientDesk::flush(Callback on_flushed) {
  on_flushed_ = std::move(on_flushed);
  flush_timer_ = dvm_.loop().after(time_to_flush, [this] { std::exchange(on_flushed_, {})(); });
  finish_if_flushed();
}

void ClientDesk::finish_if_flushed() {
  if (on_flushed_ &&
      std::ranges::all_of(clients_, [](const ClientPtr& one) { return one->connection->backlog() == 0; })) {
    flush_timer_ = dvm_.loop().after({}, std::exchange(on_flushed_, {}));
  }
}

// ---- A client's own jobs

void ClientDesk::serve(const ClientPtr& client, client::Hello& hello) {
  if (hello.version != version()) {
    throw Error(concat("the DVM runs Muster ", version(), ", and this client is ", hello.version),
                concat("use the same version for both, or end the DVM with `kill ", dvm_.machine.pid(), '`'));
  }
  client->environment = std::make_shared<const Environment>(without_outer_launcher(std::move(hello.environment)));
}

void ClientDesk::serve(const ClientPtr& client, client::Submitter& submitter) {
  client->submitter = std::make_shared<const client::Submitter>(std::move(submitter));
}

void ClientDesk::serve(const ClientPtr& client, client::Submit& request) { jobs_.submit(client, std::move(request)); }

void ClientDesk::serve(const ClientPtr& client, const client::Written& written) {
  const auto job = client->unconfirmed.extract(written.ticket);
  if (!job) return;
  jobs_.history().add_outcome(job.mapped(), {.failure = written.failure});
  jobs_.written().confirm(job.mapped());
}

void ClientDesk::serve(const ClientPtr& client, const client::Withdraw& /*request*/) {
  for (const auto& [ticket, first_job] : std::map(client->submissions)) {
    const Job* job = jobs_.find(first_job);
    if (job != nullptr && job->state() == Job::State::queued) jobs_.cancel(first_job, ended_by("it was withdrawn"));
  }
}

void ClientDesk::serve(const ClientPtr& client, client::Input& input) {
  auto submitted = client->submissions.find(input.ticket);
  if (submitted != client->submissions.end())
    jobs_.feed(*jobs_.submission_of(submitted->second), std::move(input.bytes));
}

void ClientDesk::serve(const ClientPtr& /*client*/, const protocol::Credit& credit) {
  dvm_.overlay.tree().send(credit.daemon, protocol::write(protocol::Note{credit}));
}

void ClientDesk::serve(const ClientPtr& client, const client::Interrupt& request) {
  for (const auto& [ticket, first_job] : std::map(client->submissions)) {
    Submission* submission = jobs_.submission_of(first_job);
    if (submission != nullptr)
      jobs_.end(*submission, request.why, request.at_once ? Job::EndMode::immediate : Job::EndMode::time_limited);
  }
}

void ClientDesk::serve(const ClientPtr& client, const client::Forward& request) {
  for (const auto& [ticket, first_job] : client->submissions) {
    for (const JobId id : jobs_.submission_of(first_job)->jobs) jobs_.forward(jobs_.get(id), request.signal);
  }
}

void ClientDesk::serve(const ClientPtr& client, const client::Resize& request) {
  for (const auto& [ticket, first_job] : client->submissions) {
    for (const JobId id : jobs_.submission_of(first_job)->jobs) jobs_.get(id).resize(request.rows, request.columns);
  }
}

void ClientDesk::serve(const ClientPtr& client, const client::ListProcesses& request) {
  const auto submitted = client->submissions.find(request.ticket);
  if (submitted == client->submissions.end()) return;
  const Job* job = jobs_.find(jobs_.submission_of(submitted->second)->main_job);
  if (job == nullptr || job->view() == nullptr) return;
  client->listing_processes = survey_processes(
      dvm_, *job, [weak = std::weak_ptr(client)](client::ProcessTable table) { send_to(weak, std::move(table)); });
}

// ---- The end

void ClientDesk::serve(const ClientPtr& client, const client::Stop& /*request*/) const {
  client->awaits_stop = true;
  on_stop(ended_by("the DVM was stopped"));
}

}  // namespace muster::head
