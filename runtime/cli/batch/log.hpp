// A batch's log: one line of JSON for each run of a job.
//
// What --resume relies on:
// 1. A run is recorded only when it has ended and its output is written, and lost output makes it a failure. So a crash
//    can make a job run again, but cannot make an unfinished job count as done.
// 2. The file's contents stay as they are until begin(), so a batch that is refused leaves its log alone.
// 3. No whole record is lost. With --resume only a last record that a crash has cut is dropped. Without it the old
//    records are first copied to PATH.N. They stay in the log if that fails, or if it is standard output or error too.
// 4. Before a changed line runs under the name of an earlier success, a record withdraws that success.
// 5. If a record cannot be written, the batch starts no further job and ends those that run.
// 6. A batch holds a lock on the file from open() to close(), so no other batch adds records that begin() would cut
// off.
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

  /// Makes the file if need be, and locks it. Throws a usage error if it cannot, or if another batch is writing it.
  void open();
  Successes read_successes(SuccessFinder finder);
  /// Makes the file ready for further records. A log that was not read is copied aside, and then emptied.
  void begin();
  void write(const json::Attempt& attempt);
  /// Unlocks the file for other batches.
  void close() { file_ = {}; }

 private:
  void read_lines(const std::function<void(std::size_t number, const std::string& text)>& take);
  void lock() const;
  void append(BytesView bytes);

  std::string path_;
  Descriptor file_;
  /// Of a log that has been read: its length without a last record that a crash has cut.
  std::optional<off_t> kept_bytes_;
  /// What must follow those bytes: a missing line end, or all records of a log that an editor has saved as UTF-16.
  std::string repair_;
};

}  // namespace muster::cli
