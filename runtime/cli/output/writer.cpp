#include "runtime/cli/output/writer.hpp"

#include <poll.h>
#include <sys/ioctl.h>

#include <atomic>
#include <climits>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <vector>

#include "framework/mca/guard.hpp"
#include "framework/os/threads.hpp"
#include "runtime/cli/awaited_file.hpp"
#include "runtime/cli/output/sink.hpp"

namespace muster::cli {

namespace {

constexpr Duration reader_patience = std::chrono::seconds(2);
/// The ranks' output is bounded by credit. These bound Muster's own lines: for a reader that has stalled, and for any.
constexpr std::size_t most_bytes_for_stalled = std::size_t{4} << 20;
constexpr std::size_t most_message_bytes = std::size_t{256} << 20;
constexpr std::size_t most_gathered_bytes = std::size_t{256} << 10;
constexpr std::size_t most_gathered_pieces = 64;
constexpr unsigned looks_for_progress = 8;
/// This signal makes a long write return with what a slow reader has taken so far. It is ignored by default.
constexpr int nudge = SIGURG;

}  // namespace

/// The hand-over between the loop and the thread. A piece stays queued until it has been written.
class OutputWriter::Queue {
 public:
  struct Results {
    std::vector<Callback> written;
    std::vector<Error> failures;
    bool idle = false;
  };

  explicit Queue(Callback on_results) : on_results_(std::move(on_results)) {}

  void push(Piece piece) {
    std::unique_lock lock(lock_);
    if (pieces_.empty()) last_progress_ = Clock::now();
    if (piece.is_message) {
      const bool has_stalled = Clock::now() - last_progress_ > reader_patience;
      if (message_bytes_ > (has_stalled ? most_bytes_for_stalled : most_message_bytes)) return void(++dropped_);
      message_bytes_ += piece.payload.size();
    }
    pieces_.push_back(std::move(piece));
    lock.unlock();
    changed_.notify_one();
  }

  /// From now on the loop is also told when nothing is left to write.
  void report_idleness() {
    const std::lock_guard lock(lock_);
    reports_idleness_ = true;
  }

  Results take_results() {
    const std::lock_guard lock(lock_);
    results_.idle = pieces_.empty();
    return std::exchange(results_, {});
  }

  /// A count that changes whenever something is written. Nothing while the queue is empty.
  std::optional<std::uint64_t> progress() {
    const std::lock_guard lock(lock_);
    return pieces_.empty() ? std::nullopt : std::optional(writes_.load());
  }

  Destination next_destination() {
    const std::lock_guard lock(lock_);
    return pieces_.empty() ? Destination() : pieces_.front().to;
  }

  /// Ends the thread after its present write, and returns what has not been written.
  std::deque<Piece> close() {
    const std::lock_guard lock(lock_);
    closed_ = true;
    changed_.notify_one();
    return std::exchange(pieces_, {});
  }

  void serve() {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, nudge);
    pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
    Sink sink(writes_);
    for (auto pieces = gather(); !pieces.empty(); pieces = gather()) retire(pieces, sink.take(pieces));
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::vector<Piece> gather() {
    std::unique_lock lock(lock_);
    changed_.wait(lock, [this] { return closed_ || !pieces_.empty(); });
    std::vector<Piece> gathered;
    std::size_t bytes = 0;
    for (const Piece& piece : pieces_) {
      const Piece& first = pieces_.front();
      const bool belongs = piece.to == first.to && piece.is_message == first.is_message && piece.action == first.action;
      if (!belongs || bytes >= most_gathered_bytes || gathered.size() == most_gathered_pieces) break;
      gathered.push_back({piece.to, piece.payload, {}, piece.is_message, piece.action, piece.task});
      bytes += piece.payload.size();
    }
    return gathered;
  }

  void retire(const std::vector<Piece>& written, std::optional<Error> failure) {
    const std::lock_guard lock(lock_);
    if (closed_) return;
    ++writes_;
    if (failure) results_.failures.push_back(std::move(*failure));
    last_progress_ = Clock::now();
    for (const Piece& piece : written) {
      if (Callback& on_written = pieces_.front().on_written) results_.written.push_back(std::move(on_written));
      if (piece.is_message) message_bytes_ -= piece.payload.size();
      pieces_.pop_front();
    }
    if (dropped_ > 0 && message_bytes_ == 0) {
      const Buffer count(concat("muster: warning: ", std::exchange(dropped_, 0),
                                " messages or events were dropped while nobody read\n"));
      message_bytes_ = count.size();
      pieces_.push_back({.to = {STDERR_FILENO}, .payload = count, .is_message = true});
    }
    if ((pieces_.empty() && reports_idleness_) || !results_.written.empty() || !results_.failures.empty())
      on_results_();
  }

  Callback on_results_;
  std::mutex lock_;
  std::condition_variable changed_;
  std::deque<Piece> pieces_;
  Results results_;
  std::size_t message_bytes_ = 0;
  std::uint64_t dropped_ = 0;
  std::atomic<std::uint64_t> writes_ = 0;
  Clock::time_point last_progress_;
  bool reports_idleness_ = false;
  bool closed_ = false;
};

OutputWriter::OutputWriter(Loop& loop, Handlers handlers) : loop_(loop), handlers_(std::move(handlers)) {}

OutputWriter::~OutputWriter() {
  if (!thread_.joinable()) return;
  if (queue_->close().empty() && !abandoned_) {
    thread_.join();
  } else {
    thread_.detach();
  }
}

void OutputWriter::write(Piece piece) {
  if (abandoned_) return write_without_waiting(std::move(piece));
  has_used_files_ = has_used_files_ || !piece.to.path.empty() || !piece.to.folder.empty();
  // A piece that writes nothing, and has no other ahead of it, is finished here without waking the thread.
  const bool is_work =
      !piece.payload.empty() || (piece.action == Action::close ? has_used_files_ : piece.action != Action::write_bytes);
  if (!is_work && (!queue_ || !queue_->progress())) return hand_back(std::move(piece.on_written));
  const auto failure = queue_ ? std::nullopt : mca::guard({}, [this] { start_thread(); });
  if (!failure) return queue_->push(std::move(piece));
  const bool is_lost = !piece.is_message || piece.payload.size() > PIPE_BUF;
  if (is_lost && !std::exchange(has_lacked_thread_, true))
    later_.add([this, why = *failure] { handlers_.on_failure(why); });
  write_without_waiting(std::move(piece));
}

/// Calls back from the loop, after reporting the failures that the thread has met so far.
void OutputWriter::hand_back(Callback on_written) {
  if (!on_written) return;
  later_.add([this, on_written = std::move(on_written)] {
    if (queue_) collect();
    on_written();
  });
}

void OutputWriter::start_thread() {
  auto queue = std::make_shared<Queue>([this, alive = std::weak_ptr(alive_)] {
    loop_.post([this, alive] {
      if (!alive.expired()) collect();
    });
  });
  thread_ = muster::start_thread([queue] { queue->serve(); });
  queue_ = std::move(queue);
}

void OutputWriter::when_idle(Callback callback) {
  if (!queue_) return has_lacked_thread_ ? later_.add(std::move(callback)) : callback();
  on_idle_ = std::move(callback);
  queue_->report_idleness();
  collect();
}

void OutputWriter::collect() {
  const auto results = queue_->take_results();
  for (const auto& failure : results.failures) handlers_.on_failure(failure);
  for (const auto& on_written : results.written) on_written();
  // A handler may have written more.
  if (on_idle_ && results.idle && !queue_->progress()) std::exchange(on_idle_, nullptr)();
}

void OutputWriter::limit_wait() {
  limits_all_waits_ = true;
  limit_wait_for_files();
}

void OutputWriter::limit_wait_for_files() {
  if (!patience_) watch_progress(0);
}

/// A pipe has room again only when a whole page is taken, so what is unread in it counts too.
std::optional<std::pair<std::uint64_t, int>> OutputWriter::progress() const {
  const auto writes = queue_ ? queue_->progress() : std::nullopt;
  if (!writes) return std::nullopt;
  int unread = 0;
  if (const int descriptor = queue_->next_destination().descriptor; path_behind(descriptor).starts_with("pipe:"))
    ::ioctl(descriptor, FIONREAD, &unread);
  return std::pair(*writes, unread);
}

void OutputWriter::watch_progress(unsigned idle_looks) {
  const auto before = progress();
  if (before && limits_all_waits_) {
    (void)std::signal(nudge, [](int /*number*/) {});
    ::pthread_kill(thread_.native_handle(), nudge);
  }
  patience_ = loop_.after(reader_patience / looks_for_progress, [this, before, idle_looks] {
    const unsigned looks = before && before == progress() ? idle_looks + 1 : 0;
    if (looks >= looks_for_progress && (limits_all_waits_ || !awaited_file().empty())) return abandon();
    watch_progress(looks);
  });
}

std::string OutputWriter::awaited_file() const {
  const Destination to = queue_->next_destination();
  if (!to.path.empty()) return to.path;
  return to.folder.empty() ? file_behind(to.descriptor) : to.folder;
}

void OutputWriter::abandon() {
  abandoned_ = true;
  stuck_file_ = awaited_file();
  const auto unwritten = queue_->close();
  for (const Piece& piece : unwritten) write_without_waiting(piece);
  if (!stuck_file_.empty() && handlers_.on_stuck_file) handlers_.on_stuck_file(stuck_file_);
  collect();
}

void OutputWriter::write_without_waiting(Piece piece) {
  pollfd writable{piece.to.descriptor, POLLOUT, 0};
  const bool is_stuck = !stuck_file_.empty() && file_behind(piece.to.descriptor) == stuck_file_;
  if (piece.is_message && !is_stuck && ::poll(&writable, 1, 0) == 1 && writable.revents == POLLOUT)
    write_fully(piece.to.descriptor, piece.payload.bytes().view().substr(0, PIPE_BUF));
  hand_back(std::move(piece.on_written));
}

}  // namespace muster::cli
