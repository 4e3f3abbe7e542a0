// Which jobs of a batch need not run again, by the records of its log.
#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "runtime/cli/batch/job_list.hpp"
#include "runtime/cli/output/json.hpp"

namespace muster::cli {

struct Successes {
  std::vector<bool> done;
  /// The names of the folders that hold the results of jobs whose lines have moved or gone since.
  std::set<std::string> stray_folders;
  /// For each named job whose line has changed since its success: the records that withdraw that success. They are to
  /// be logged when another command runs under that name.
  using ByName = std::map<std::string, std::vector<json::Attempt>>;
  ByName replaced;
};

/// A job is known by its text, so lines may have been added or moved since. A success stands until the same line runs
/// again, or another job takes its folder or its name.
class SuccessFinder {
 public:
  /// `results` is the folder of --results, or empty.
  SuccessFinder(JobList& jobs, std::string results) : jobs_(jobs), results_(std::move(results)), times_(jobs.size()) {}

  /// In the log's order.
  void take(const json::Attempt& attempt);
  Successes conclude();

 private:
  /// A record's place in the log, from 1; 0 for none.
  using Time = std::uint32_t;
  struct Moved {
    Time time;
    std::string folder;
  };

  JobList& jobs_;
  std::string results_;
  Time now_ = 0;
  /// The time of each job's success.
  std::vector<Time> times_;
  /// Successes whose line now holds another text: by their text, and then by the line that they had.
  std::unordered_map<std::string, std::map<std::size_t, Moved>> moved_;
  std::unordered_map<std::string, Time> last_in_folder_;
  /// The records whose results a later job in the same folder has put aside.
  std::unordered_set<Time> put_aside_;
};

}  // namespace muster::cli
