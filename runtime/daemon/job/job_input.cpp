#include "runtime/daemon/job/job_input.hpp"

#include <algorithm>

namespace muster::daemon {

void JobInput::open() {
  if (std::exchange(open_, true)) return;
  for (const Block& block : unanswered_) {
    for (const Reader& reader : readers_) reader.streams->feed(block.bytes);
  }
  answer_taken();
}

void JobInput::receive(protocol::Feed feed, protocol::InquiryId inquiry) {
  // Blocks come again, or come after a gap, when a daemon on the way was lost.
  if (feed.block < blocks_answered_) return tree_.answer(inquiry);
  if (feed.block != blocks_answered_ + unanswered_.size()) return;
  const Block& block = unanswered_.emplace_back(Block{inquiry, Buffer(std::move(feed.bytes))});
  if (!open_) return;
  for (const Reader& reader : readers_) reader.streams->feed(block.bytes);
  answer_taken();
}

void JobInput::fed(std::size_t reader) {
  ++readers_.at(reader).blocks_taken;
  answer_taken();
}

void JobInput::answer_taken() {
  auto has_taken_the_next = [this](const Reader& reader) { return reader.blocks_taken > blocks_answered_; };
  for (; !unanswered_.empty() && std::ranges::all_of(readers_, has_taken_the_next); ++blocks_answered_) {
    tree_.answer(unanswered_.front().inquiry);
    unanswered_.pop_front();
  }
}

}  // namespace muster::daemon
