// One job's streams on this host: connects each rank's, and sends the rest of their output when the ranks have ended.
#pragma once

#include "runtime/daemon/job/assignment.hpp"
#include "runtime/daemon/job/job_input.hpp"
#include "runtime/daemon/job/job_output.hpp"

namespace muster::daemon {

class JobIo {
 public:
  explicit JobIo(const Assignment& job);

  /// Adds the rank's ends of its streams to its command. The streams are kept only if spawned() follows.
  void connect(Rank rank, Command& command);
  void spawned(Rank rank);
  /// No further rank will be started.
  void begin_input();

  void feed(Buffer bytes, Callback on_taken) { input_.receive(std::move(bytes), std::move(on_taken)); }
  void close_input() { input_.close(); }
  void credit(std::uint64_t block);
  void resize(std::uint16_t rows, std::uint16_t columns);
  /// For text that a rank logs through its wire-up, which cannot be held up at its source.
  void print(Rank rank, protocol::Stream stream, Bytes text);
  /// Whether a rank has written since the last call, or is held up by the reader.
  bool take_signs_of_life();
  /// Drops all output from now on.
  void discard();

  /// Calls back when all streams have closed, or after a short wait if a rank's descendant holds one open. Perhaps at
  /// once.
  void linger(Callback on_over);
  /// For when the ranks and their strays are gone. Calls back when the output that is left in the streams has been
  /// sent. Perhaps at once.
  void drain(Callback on_drained);

 private:
  bool has_input(Rank rank) const;
  void linger_until(std::uint64_t most_bytes_sent);
  void call_waiter();

  const Assignment& job_;
  JobOutput output_;
  JobInput input_;
  std::vector<std::unique_ptr<RankStreams>> streams_;
  std::unique_ptr<RankStreams> connecting_;
  std::size_t open_streams_ = 0;
  std::vector<std::size_t> out_of_credit_;
  bool was_out_of_credit_ = false;
  bool has_had_output_ = false;
  bool has_dropped_text_ = false;
  /// The callback of linger() or drain().
  Callback waiter_;
  Handle linger_timer_;
};

}  // namespace muster::daemon
