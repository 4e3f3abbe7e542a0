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
  /// Notes a failure of a job that gets no record, or whose record says that it has succeeded. The first failure
  /// counts.
  void add_outcome(JobId job, const client::Finished& outcome);

  /// Null if the job has no record, or its record has been dropped.
  const Record* find(JobId job) const;
  /// For a job that has finished. Throws a usage error if it finished too long ago to be known.
  client::Finished outcome_of(JobId job) const;
  std::vector<client::JobRow> rows() const;

 private:
  std::map<JobId, Record> records_;
  /// In the order in which they finished. The jobs of batches have a list of their own, so that they push no others
  /// out.
  std::deque<JobId> single_;
  std::deque<JobId> of_batches_;
  /// The latest failures outlast their records. A job up to `forgotten_` that is not here may have failed all the same.
  std::map<JobId, client::Finished> failures_;
  JobId forgotten_ = 0;
};

}  // namespace muster::head
