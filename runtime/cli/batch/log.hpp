// A batch's log: one line of JSON for each run of a job. No record is ever lost from it.
#pragma once

#include <functional>
#include <muster/descriptor.hpp>
#include <optional>
#include <string>

#include "runtime/cli/batch/successes.hpp"
#include "runtime/cli/output/json.hpp"

namespace muster::cli {

class BatchLog {
 public:
  /// Touches nothing yet.
  explicit BatchLog(std::string path) : path_(std::move(path)) {}

  /// Makes the file if need be. Throws a usage error if it cannot, or if another batch is writing it.
  void open();
  Successes read_successes(SuccessFinder finder);
  /// Makes the file ready for further records. Those that were not read are first copied aside.
  void begin();
  void write(const json::Attempt& attempt);
  /// Another batch may have the file from now on.
  void close() { file_ = {}; }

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
