// Writes to descriptors that may block, from a thread of its own, in the order given.
#pragma once

#include <cstdint>
#include <memory>
#include <muster/bytes.hpp>
#include <muster/error.hpp>
#include <muster/loop.hpp>
#include <optional>
#include <string>
#include <thread>

#include "framework/os/spool.hpp"
#include "framework/toolbox/deferred.hpp"
#include "runtime/protocol/output.hpp"

namespace muster::cli {

/// An open descriptor, or else a file that is made, with its folders, when there is something to write.
struct Destination {
  int descriptor = -1;
  std::string path;

  bool operator==(const Destination&) const = default;
};

class OutputWriter {
 public:
  struct Piece {
    Destination to;
    Payload payload;
    /// Handed back once these bytes and all before them have been written or dropped.
    std::optional<protocol::Credit> credit;
    /// Muster's own words, which a stalled reader of something else does not lose.
    bool is_message = false;
  };

  /// All are called from the loop. A destination fails once, and takes nothing afterwards.
  struct Handlers {
    std::function<void(const protocol::Credit&)> on_credit;
    std::function<void(const Error&)> on_failure;
    /// The writer has given up on this file. Optional.
    std::function<void(const std::string& path)> on_stuck_file;
  };

  OutputWriter(Loop& loop, Handlers handlers);
  OutputWriter(const OutputWriter&) = delete;
  OutputWriter& operator=(const OutputWriter&) = delete;
  ~OutputWriter();

  void write(Piece piece);
  /// Calls back, perhaps at once, when nothing is left to write. Replaces an earlier callback.
  void when_idle(Callback callback);
  /// From now on, a reader that takes nothing for a while loses the rest.
  void hurry();
  /// The same, but only for a file, whose server may be dead.
  void hurry_files();
  bool has_given_up() const { return abandoned_; }

 private:
  class Queue;

  void hand_back(const std::optional<protocol::Credit>& credit);
  void start_thread();
  void collect();
  void watch_progress();
  std::string awaited_file() const;
  void abandon();
  void write_without_waiting(Piece piece);

  Loop& loop_;
  Handlers handlers_;
  /// Shared, because the thread is left behind if its write never returns.
  std::shared_ptr<Queue> queue_;
  std::thread thread_;
  Deferred credits_{loop_};
  Callback on_idle_;
  Handle patience_;
  bool hurries_all_ = false;
  bool abandoned_ = false;
  /// A piece was lost because the system refused the thread.
  bool has_lacked_thread_ = false;
  /// Where the thread was stuck when it was abandoned, if that is a file.
  std::string stuck_file_;
  /// Tells a posted callback whether the writer is still there.
  std::shared_ptr<int> alive_ = std::make_shared<int>();
};

/// Writes all of the bytes, waiting if need be. Returns 0, or the error's number.
int write_fully(int descriptor, BytesView bytes);

}  // namespace muster::cli
