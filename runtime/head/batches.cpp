#include "runtime/head/batches.hpp"

#include <csignal>

#include "runtime/parameters/all.hpp"

namespace muster::head {

namespace {
/// After the grace period: for the client of a batch that was killed to write its last output and records.
constexpr Duration time_to_conclude = std::chrono::seconds(5);
}  // namespace

void Batches::serve(const ClientPtr& client, const client::BeginBatch& request) {
  Reader::require(client->batch == 0, "a client has begun two batches");
  const JobId id = client->batch = jobs_.take_id_for_batch(*client);
  running_[id] = {.client = client.get(),
                  .row = {.job = id, .command = request.command, .progress = client::BatchProgress()},
                  .output_stem = request.output_stem,
                  .since = dvm_.loop().now()};
  jobs_.written().expect(id);
  client->send(client::BatchAccepted{id, dvm_.hosts.tolerates_losses()});
}

void Batches::serve(const ClientPtr& client, const client::BatchProgress& progress) {
  if (is_running(client->batch)) running_.at(client->batch).row.progress = progress;
}

void Batches::client_left(const Client& client) {
  end(client.batch,
      client.refusal.value_or(Error("the client that ran the batch has gone", {}, status::signalled + SIGTERM)));
}

IdSet Batches::jobs_of(JobId id) const {
  IdSet jobs;
  for (const auto& [ticket, first_job] : running_.at(id).client->submissions) jobs.insert(first_job);
  return jobs;
}

/// The head ends the jobs and the batch by itself, since the batch's client may be stopped.
void Batches::cancel(JobId id, const Error& why) {
  Batch& batch = running_.at(id);
  if (std::exchange(batch.client->refusal, why)) return;
  batch.client->send(client::BatchCancelled{why});
  batch.deadline = dvm_.loop().after(dvm_.registry.parameters().duration(parameter::grace_period) + time_to_conclude,
                                     [this, id, why] { end(id, std::optional(why)); });
  for (const JobId first_job : jobs_of(id)) jobs_.cancel(first_job, why);
}

void Batches::end(JobId id, const std::optional<Error>& failure) {
  const auto ended = running_.extract(id);
  if (!ended) return;
  jobs_.history().add({row_of(ended.mapped()), {.failure = failure}, ended.mapped().output_stem});
  jobs_.written().confirm(id);
}

client::JobRow Batches::row_of(const Batch& batch) const {
  client::JobRow row = batch.row;
  row.state = batch.client->refusal ? client::JobRow::State::ending : client::JobRow::State::running;
  row.elapsed = dvm_.loop().now() - batch.since;
  return row;
}

std::vector<client::JobRow> Batches::rows() const {
  std::vector<client::JobRow> rows;
  rows.reserve(running_.size());
  for (const auto& [id, batch] : running_) rows.push_back(row_of(batch));
  return rows;
}

}  // namespace muster::head
