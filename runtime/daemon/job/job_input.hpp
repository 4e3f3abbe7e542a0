// Hands one job's standard input to its ranks on this host, and tells the head when they have taken each block.
#pragma once

#include <list>

#include "runtime/daemon/machine.hpp"
#include "runtime/overlay/tree.hpp"
#include "runtime/protocol/jobs.hpp"

namespace muster::daemon {

class JobInput {
 public:
  explicit JobInput(overlay::Tree& tree) : tree_(tree) {}

  /// The number that the next reader will have, for fed().
  std::size_t next_reader() const { return readers_.size(); }
  void add_reader(RankStreams& streams) { readers_.push_back({&streams}); }
  /// All readers are there. Blocks wait until then.
  void open();

  void receive(protocol::Feed feed, protocol::InquiryId inquiry);
  void fed(std::size_t reader);

 private:
  struct Reader {
    RankStreams* streams = nullptr;
    std::uint64_t blocks_taken = 0;
  };
  struct Block {
    protocol::InquiryId inquiry = 0;
    Buffer bytes;
  };

  void answer_taken();

  overlay::Tree& tree_;
  std::vector<Reader> readers_;
  bool open_ = false;
  std::list<Block> unanswered_;
  std::uint64_t blocks_answered_ = 0;
};

}  // namespace muster::daemon
