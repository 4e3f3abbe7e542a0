// A batch's log: one line of JSON for each run of a job.
#pragma once

#include <muster/descriptor.hpp>
#include <string>
#include <vector>

#include "framework/toolbox/text_file.hpp"
#include "runtime/cli/output/json.hpp"

namespace muster::cli {

class BatchLog {
 public:
  /// Makes the file if need be. Throws a usage error if it cannot, or if another batch is writing it.
  explicit BatchLog(std::string path);

  /// Which of the jobs have succeeded. A job is known by its text, so lines may have been added or moved since.
  std::vector<bool> read_successes(const std::vector<TextLine>& jobs);
  /// Drops all but the whole records that have been read.
  void begin();
  void write(const json::Attempt& attempt);

 private:
  std::string path_;
  Descriptor file_;
  off_t kept_bytes_ = 0;
};

}  // namespace muster::cli
