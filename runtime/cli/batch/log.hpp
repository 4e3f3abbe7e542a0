// A batch's log: one line of JSON for each run of a job. No record is ever lost from it.
#pragma once

#include <functional>
#include <muster/descriptor.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/cli/batch/job_list.hpp"
#include "runtime/cli/output/json.hpp"

namespace muster::cli {

/// What earlier runs have finished.
struct Successes {
  std::vector<bool> done;
  /// The results of jobs whose lines have moved or gone since, by their folders' names.
  std::set<std::string> stray_folders;
};

class BatchLog {
 public:
  /// Touches nothing yet.
  explicit BatchLog(std::string path) : path_(std::move(path)) {}

  /// Makes the file if need be. Throws a usage error if it cannot, or if another batch is writing it.
  void open();
  /// A job is known by its text, so lines may have been added or moved since.
  Successes read_successes(JobList& jobs);
  /// Makes the file ready for further records. Those that were not read are first copied aside.
  void begin();
  void write(const json::Attempt& attempt);

 private:
  void read_lines(const std::function<void(std::size_t number, const std::string& text)>& take);
  void append(BytesView bytes);

  std::string path_;
  Descriptor file_;
  /// Of a log that has been read: its length without a last record that a crash has cut.
  std::optional<off_t> kept_bytes_;
  /// What must follow those bytes: a missing line end, or all records of a log that an editor has saved as UTF-16.
  std::string repair_;
};

}  // namespace muster::cli
