#include "runtime/daemon/job/job_io.hpp"

namespace muster::daemon {

namespace {

/// Wide pipes move output faster, but they count against the user's quota of 64 MiB.
constexpr std::size_t largest_busy_pipe = std::size_t{512} << 10;
constexpr std::size_t all_busy_pipes = std::size_t{8} << 20;
/// For a child that is just writing out a rank's last output, as in `exec > >(tee log)`.
constexpr Duration time_to_linger = std::chrono::milliseconds(250);
/// What such a child can have had in its pipes. A child that writes more is not just passing the rank's output on.
constexpr std::uint64_t most_trailing_bytes = std::uint64_t{1} << 20;

}  // namespace

JobIo::JobIo(const Assignment& job) : job_(job), output_(job.daemon.tree(), job.id(), job.view->host_count()) {}

// ---- Connecting

bool JobIo::has_input(Rank rank) const {
  using Input = protocol::StreamOptions::Input;
  const auto& wanted = job_.launch.spec.streams;
  return wanted.input == Input::all_ranks || (wanted.input == Input::one_rank && wanted.input_rank == rank);
}

void JobIo::connect(Rank rank, Command& command) {
  const auto& wanted = job_.launch.spec.streams;
  RankStreams::Options options{has_input(rank), wanted.merge_error,
                               wanted.terminal || wanted.raw || (job_.view->size() == 1 && !wanted.is_shared)};
  options.busy_pipe = std::min(largest_busy_pipe, all_busy_pipes / job_.local_ranks.size());
  options.interactive = wanted.interactive && options.input;
  if (wanted.terminal || wanted.line_buffered || options.interactive) {
    options.rows = wanted.rows > 0 ? wanted.rows : 24;
    options.columns = wanted.columns > 0 ? wanted.columns : 80;
  }
  auto may_read = [this, index = streams_.size()] {
    has_had_output_ = true;
    if (output_.credit_left() == 0) out_of_credit_.push_back(index);
    return output_.credit_left();
  };
  auto on_ended = [this] {
    if (--open_streams_ == 0) call_waiter();
  };
  connecting_ =
      job_.daemon.machine.open_streams(options, {may_read, std::bind_front(&JobOutput::send, &output_, rank), on_ended,
                                                 [this, reader = input_.next_reader()] { input_.fed(reader); }});
  connecting_->connect(command);
}

void JobIo::spawned(Rank rank) {
  RankStreams& streams = *streams_.emplace_back(std::move(connecting_));
  streams.launched();
  ++open_streams_;
  if (has_input(rank)) input_.add_reader(streams);
}

void JobIo::begin_input() {
  connecting_.reset();
  input_.open();
}

// ---- While the ranks run

void JobIo::credit(std::uint64_t block) {
  output_.credit(block);
  was_out_of_credit_ = was_out_of_credit_ || !out_of_credit_.empty();
  for (const auto index : std::exchange(out_of_credit_, {})) streams_[index]->resume();
}

void JobIo::resize(std::uint16_t rows, std::uint16_t columns) {
  for (const auto& streams : streams_) streams->resize(rows, columns);
}

void JobIo::print(Rank rank, protocol::Stream stream, Bytes text) {
  if (!output_.is_overdrawn()) {
    output_.send(rank, job_.launch.spec.streams.merge_error ? protocol::Stream::out : stream, Buffer(std::move(text)));
  } else if (!std::exchange(has_dropped_text_, true)) {
    job_.warn(concat("messages that ranks on ", job_.host, " log through PMIx are dropped while nobody reads"));
  }
}

bool JobIo::take_signs_of_life() { return std::exchange(has_had_output_, false) || !out_of_credit_.empty(); }

void JobIo::discard() {
  output_.discard();
  credit(0);
}

// ---- After the ranks

void JobIo::linger(Callback on_over) {
  waiter_ = std::move(on_over);
  if (open_streams_ == 0) return call_waiter();
  linger_until(output_.bytes_sent() + most_trailing_bytes * streams_.size());
}

/// Time in which the reader held the output up does not count.
void JobIo::linger_until(std::uint64_t most_bytes_sent) {
  was_out_of_credit_ = false;
  linger_timer_ = job_.daemon.loop().after(time_to_linger, [this, most_bytes_sent] {
    const bool held_up = was_out_of_credit_ || !out_of_credit_.empty();
    if (held_up && output_.bytes_sent() < most_bytes_sent) return linger_until(most_bytes_sent);
    call_waiter();
  });
}

void JobIo::drain(Callback on_drained) {
  linger_timer_.reset();
  waiter_ = std::move(on_drained);
  for (const auto& streams : streams_) streams->drain();
  if (open_streams_ == 0) call_waiter();
}

void JobIo::call_waiter() {
  linger_timer_.reset();
  if (const auto waiter = std::exchange(waiter_, nullptr)) waiter();
}

}  // namespace muster::daemon
