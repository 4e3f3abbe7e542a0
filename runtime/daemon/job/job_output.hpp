// Sends one job's output from this host to the head, as far as its credit goes.
#pragma once

#include <algorithm>
#include <list>

#include "runtime/overlay/tree.hpp"
#include "runtime/protocol/jobs.hpp"

namespace muster::daemon {

class JobOutput {
 public:
  JobOutput(overlay::Tree& tree, JobId job, std::uint32_t host_count);

  std::size_t credit_left() const { return discarding_ ? window_ : window_ - std::min(owed_, window_); }
  /// Whether so much is uncredited that even output that cannot be held up at its source must be dropped.
  bool is_overdrawn() const;
  std::uint64_t bytes_sent() const { return bytes_sent_; }
  void send(Rank rank, protocol::Stream stream, Buffer bytes);
  void credit(std::uint64_t block);
  /// Drops all output from now on.
  void discard();

 private:
  struct Block {
    std::uint64_t number = 0;
    std::size_t cost = 0;
  };

  overlay::Tree& tree_;
  JobId job_;
  std::size_t window_;
  std::size_t owed_ = 0;
  /// The part of `owed_` that has been sent since a credit was last asked for.
  std::size_t unasked_ = 0;
  std::uint64_t next_block_ = 0;
  std::uint64_t bytes_sent_ = 0;
  std::list<Block> uncredited_;
  bool discarding_ = false;
};

}  // namespace muster::daemon
