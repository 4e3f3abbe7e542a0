#include "runtime/daemon/job/job_output.hpp"

#include <algorithm>

namespace muster::daemon {

namespace {

/// A job's hosts share this much, which bounds what waits for a stalled reader.
constexpr std::size_t job_window = std::size_t{4} << 20;
constexpr std::size_t smallest_window = std::size_t{16} << 10;
constexpr std::size_t largest_window = std::size_t{1} << 20;
/// What a block takes in memory besides its bytes.
constexpr std::size_t block_overhead = 256;

}  // namespace

JobOutput::JobOutput(overlay::Tree& tree, JobId job, std::uint32_t host_count)
    : tree_(tree), job_(job), window_(std::clamp(job_window / host_count, smallest_window, largest_window)) {}

bool JobOutput::is_overdrawn() const { return !discarding_ && owed_ > window_ + job_window; }

void JobOutput::send(Rank rank, protocol::Stream stream, Buffer bytes) {
  if (discarding_) return;
  const bool wants_credit = unasked_ + bytes.size() + block_overhead >= window_ / 2;
  const bool ends_line = !bytes.empty() && protocol::is_line_end(bytes.view().back());
  const protocol::Output header{job_, tree_.id(), rank, stream, next_block_++, wants_credit, ends_line};
  const std::size_t cost = bytes.size() + block_overhead;
  owed_ += cost;
  bytes_sent_ += bytes.size();
  unasked_ = wants_credit ? 0 : unasked_ + cost;
  uncredited_.push_back({header.block, cost});
  tree_.send(protocol::head_id, protocol::write(protocol::Note{header}), std::move(bytes), overlay::Flow::output);
}

void JobOutput::credit(std::uint64_t block) {
  for (; !uncredited_.empty() && uncredited_.front().number <= block; uncredited_.pop_front()) {
    owed_ -= uncredited_.front().cost;
  }
}

void JobOutput::discard() {
  discarding_ = true;
  uncredited_.clear();
}

}  // namespace muster::daemon
