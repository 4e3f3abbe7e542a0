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

namespace muster::cli {

/// An open descriptor, or else a file that is made, with its folders, when there is something to write.
struct Destination {
  int descriptor = -1;
  std::string path;
  /// The claimed folder with which `path` starts, if any. Without one, a file that is at `path` already is put aside.
  std::string folder;

  bool operator==(const Destination&) const = default;
};

class OutputWriter {
 public:
  enum class Action : std::uint8_t {
    write_bytes,
    // These four put aside what an earlier run has left.
    claim_file,
    claim_folder,
    claim_ranks,    ///< the ranks' folders in one that is the user's
    claim_results,  ///< a folder, which gets an empty stdout and stderr
    run_task,
    close,  ///< all files, and ends the claim to the folder
  };

  /// It runs on the writer's thread, and so may block. What it throws goes to on_failure.
  using Task = std::function<void(const std::function<void(BytesView)>& write)>;

  struct Piece {
    Destination to;
    Payload payload;
    /// Called from the loop once this piece and all before it have been written or dropped.
    Callback on_written;
    /// A message of Muster's own. It is still tried after the writer has given up on another destination.
    bool is_message = false;
    Action action = Action::write_bytes;
    Task task;
  };

  /// Both are called from the loop. A destination fails once, and takes nothing afterwards.
  struct Handlers {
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
  void limit_wait();
  /// The same, but only for a file, whose server may be dead.
  void limit_wait_for_files();
  bool has_given_up() const { return abandoned_; }

 private:
  class Queue;

  void hand_back(Callback on_written);
  void start_thread();
  void collect();
  std::optional<std::pair<std::uint64_t, int>> progress() const;
  void watch_progress(unsigned idle_looks);
  std::string awaited_file() const;
  void abandon();
  void write_without_waiting(Piece piece);

  Loop& loop_;
  Handlers handlers_;
  /// Shared, because the thread is left behind if its write never returns.
  std::shared_ptr<Queue> queue_;
  std::thread thread_;
  Deferred later_{loop_};
  Callback on_idle_;
  bool has_used_files_ = false;
  Handle patience_;
  bool limits_all_waits_ = false;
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
