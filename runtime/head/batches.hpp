// The batches that clients are running. The head sees only some of a batch's jobs at a time, and is told the rest.
#pragma once

#include <map>

#include "runtime/head/jobs.hpp"

namespace muster::head {

class Batches {
 public:
  Batches(Dvm& dvm, Jobs& jobs) : dvm_(dvm), jobs_(jobs) {}

  void serve(const ClientPtr& client, const client::BeginBatch& request);
  void serve(const ClientPtr& client, const client::BatchProgress& progress);
  void serve(const ClientPtr& client, const client::EndBatch& request) { end(client->batch, request.failure); }
  void client_left(const Client& client);

  bool is_running(JobId id) const { return running_.contains(id); }

  // These three take only a batch that is running.
  /// The first job of each of its submissions.
  IdSet jobs_of(JobId id) const;
  const std::string& output_stem_of(JobId id) const { return running_.at(id).output_stem; }
  void cancel(JobId id, const Error& why);

  std::vector<client::JobRow> rows() const;

 private:
  struct Batch {
    /// Always valid, since client_left() ends the batch.
    Client* client = nullptr;
    client::JobRow row;
    std::string output_stem;
    Duration since{};
    Handle deadline;
  };

  client::JobRow row_of(const Batch& batch) const;
  void end(JobId id, const std::optional<Error>& failure);

  Dvm& dvm_;
  Jobs& jobs_;
  std::map<JobId, Batch> running_;
};

}  // namespace muster::head
