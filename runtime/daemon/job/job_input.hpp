// Hands one job's standard input to its ranks on this host, and says when they have taken each block.
#pragma once

#include <list>

#include "runtime/daemon/machine.hpp"

namespace muster::daemon {

class JobInput {
 public:
  /// The number that the next reader will have, for fed().
  std::size_t next_reader() const { return readers_.size(); }
  void add_reader(RankStreams& streams) { readers_.push_back({&streams}); }
  /// All readers are there. Blocks wait until then.
  void open();

  /// An empty block ends the input.
  void receive(Buffer bytes, Callback on_taken);
  void fed(std::size_t reader);
  /// No reader is left, so every block counts as taken.
  void close();

 private:
  struct Reader {
    RankStreams* streams = nullptr;
    std::uint64_t blocks_taken = 0;
  };
  struct Block {
    Buffer bytes;
    Callback on_taken;
  };

  void report_taken();

  std::vector<Reader> readers_;
  bool open_ = false;
  bool closed_ = false;
  std::list<Block> untaken_;
  std::uint64_t blocks_taken_ = 0;
};

}  // namespace muster::daemon
