// What has become of the jobs and batches that have finished, within bounds.
#pragma once

#include <deque>
#include <map>

#include "runtime/head/client.hpp"

namespace muster::head {

class History {
 public:
  struct Record {
    client::JobRow row;
    client::Finished outcome;
    /// See client::Submit.
    std::string output_stem;
  };

  void add(Record record);
  /// For a job that gets no record, or whose record has it succeed. The first failure counts.
  void add_outcome(JobId job, const client::Finished& outcome);

  /// Null if it has none, or none any more.
  const Record* find(JobId job) const;
  /// For a job that has finished. Throws a usage error if it is too long ago.
  client::Finished outcome_of(JobId job) const;
  std::vector<client::JobRow> rows() const;

 private:
  std::map<JobId, Record> records_;
  /// In the order in which they finished. A batch's jobs are apart, so that they push no others out.
  std::deque<JobId> single_;
  std::deque<JobId> of_batches_;
  /// The latest failures outlast their records. Of the jobs up to `forgotten_`, some are no longer here.
  std::map<JobId, client::Finished> failures_;
  JobId forgotten_ = 0;
};

}  // namespace muster::head
