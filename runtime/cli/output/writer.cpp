#include "runtime/cli/output/writer.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <climits>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <map>
#include <muster/descriptor.hpp>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "framework/mca/guard.hpp"
#include "framework/os/threads.hpp"
#include "runtime/cli/awaited_file.hpp"
#include "runtime/cli/files.hpp"

namespace muster::cli {

namespace {

constexpr Duration reader_patience = std::chrono::seconds(2);
/// The ranks' output is bounded by credit; this bounds Muster's own lines.
constexpr std::size_t most_message_bytes = std::size_t{4} << 20;
constexpr std::size_t most_gathered_bytes = std::size_t{256} << 10;
constexpr std::size_t most_gathered_pieces = 64;
constexpr std::size_t most_open_files = 64;
constexpr int wide_pipe_bytes = 1 << 20;

/// After a failed write: waits until it is worth repeating, or returns false. Others may make a descriptor
/// non-blocking.
bool await_room(int descriptor) {
  if (errno != EAGAIN && errno != EINTR) return false;
  pollfd writable{descriptor, POLLOUT, 0};
  ::poll(&writable, 1, -1);
  return true;
}

int write_parts(int descriptor, std::span<iovec> parts) {
  while (!parts.empty()) {
    const ssize_t result = ::writev(descriptor, parts.data(), static_cast<int>(parts.size()));
    if (result < 0 && !await_room(descriptor)) return errno;
    auto written = static_cast<std::size_t>(std::max<ssize_t>(result, 0));
    for (; !parts.empty() && written >= parts[0].iov_len; parts = parts.subspan(1)) written -= parts[0].iov_len;
    if (written > 0) parts[0] = {static_cast<char*>(parts[0].iov_base) + written, parts[0].iov_len - written};
  }
  return 0;
}

iovec part_of(BytesView bytes) { return {const_cast<char*>(bytes.data()), bytes.size()}; }

/// Only a pipe takes a spool as it is: splice() does not keep apart the processes that share a file's offset.
int write_pieces(int descriptor, std::vector<OutputWriter::Piece>& pieces) {
  std::vector<iovec> parts;
  for (auto& piece : pieces) {
    Spool* spool = piece.payload.spool();
    if (spool != nullptr && is_pipe(descriptor)) {
      if (const int number = write_parts(descriptor, parts); number != 0) return number;
      parts.clear();
      while (spool->size() > 0) {
        if (spool->pour_into(descriptor) < 0 && !await_room(descriptor)) return errno;
      }
    } else if (!piece.payload.empty()) {
      parts.push_back(part_of(piece.payload.bytes().view()));
    }
  }
  return write_parts(descriptor, parts);
}

Error write_failure(const Destination& to, int number) {
  const std::string name = !to.path.empty()                 ? to.path
                           : to.descriptor == STDOUT_FILENO ? "standard output"
                           : to.descriptor == STDERR_FILENO ? "standard error"
                                                            : "the events' file";
  if (number == EPIPE) return Error(concat(name, " was closed by its reader"), {}, status::signalled + SIGPIPE);
  return Error(
      os_error(concat("cannot write to ", name), number).cause(),
      number == ENOSPC || number == EDQUOT ? "make room, or send the output elsewhere" : "send the output elsewhere");
}

/// The writing thread's own state.
class Sink {
 public:
  /// The pieces have one destination.
  std::optional<Error> write(std::vector<OutputWriter::Piece>& pieces) {
    const Destination& to = pieces.front().to;
    std::size_t size = 0;
    for (const auto& piece : pieces) size += piece.payload.size();
    if (size == 0 || std::ranges::find(failed_, to) != failed_.end()) return std::nullopt;

    const int descriptor = to.path.empty() ? to.descriptor : file(to.path);
    const int number = descriptor < 0 ? errno : write_pieces(descriptor, pieces);
    if (descriptor == STDOUT_FILENO) widen_when_busy(size);
    if (number == 0 || (to.descriptor == STDERR_FILENO && pieces.front().is_message)) return std::nullopt;
    failed_.push_back(to);
    return write_failure(to, number);
  }

 private:
  int file(const std::string& path) {
    if (auto known = open_.find(path); known != open_.end()) return known->second.get();
    if (open_.size() == most_open_files) open_.clear();
    const bool is_new = made_.insert(path).second;
    if (is_new) make_folders(path.substr(0, path.rfind('/') + 1));
    Descriptor opened(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (is_new ? O_TRUNC : 0), 0666));
    return opened ? (open_[path] = std::move(opened)).get() : -1;
  }

  /// A wider pipe takes fewer turns between writer and reader. It counts against the user's quota, so few get one.
  void widen_when_busy(std::size_t bytes) {
    constexpr std::size_t busy = std::size_t{4} << 20;
    if (bytes_out_ >= busy) return;
    bytes_out_ += bytes;
    if (bytes_out_ >= busy) ::fcntl(STDOUT_FILENO, F_SETPIPE_SZ, wide_pipe_bytes);
  }

  std::map<std::string, Descriptor> open_;
  std::set<std::string> made_;
  std::vector<Destination> failed_;
  std::size_t bytes_out_ = 0;
};

}  // namespace

int write_fully(int descriptor, BytesView bytes) {
  iovec part = part_of(bytes);
  return write_parts(descriptor, {&part, 1});
}

/// The hand-over between the loop and the thread. A piece stays queued until it has been written.
class OutputWriter::Queue {
 public:
  struct Results {
    std::vector<protocol::Credit> credits;
    std::vector<Error> failures;
    bool idle = false;
  };

  explicit Queue(Callback on_results) : on_results_(std::move(on_results)) {}

  void push(Piece piece) {
    std::unique_lock lock(lock_);
    if (piece.is_message) {
      if (message_bytes_ > most_message_bytes) return;
      message_bytes_ += piece.payload.size();
    }
    pieces_.push_back(std::move(piece));
    lock.unlock();
    changed_.notify_one();
  }

  /// From now on it is a result too when nothing is left to write.
  void report_idleness() {
    const std::lock_guard lock(lock_);
    reports_idleness_ = true;
  }

  Results take_results() {
    const std::lock_guard lock(lock_);
    results_.idle = pieces_.empty();
    return std::exchange(results_, {});
  }

  /// Changes with every finished write; nothing while there is none to do.
  std::optional<std::uint64_t> progress() {
    const std::lock_guard lock(lock_);
    return pieces_.empty() ? std::nullopt : std::optional(writes_);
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
    Sink sink;
    for (auto pieces = gather(); !pieces.empty(); pieces = gather()) retire(pieces, sink.write(pieces));
  }

 private:
  std::vector<Piece> gather() {
    std::unique_lock lock(lock_);
    changed_.wait(lock, [this] { return closed_ || !pieces_.empty(); });
    std::vector<Piece> gathered;
    std::size_t bytes = 0;
    for (const Piece& piece : pieces_) {
      const bool belongs = piece.to == pieces_.front().to && piece.is_message == pieces_.front().is_message;
      if (!belongs || bytes >= most_gathered_bytes || gathered.size() == most_gathered_pieces) break;
      gathered.push_back(piece);
      bytes += piece.payload.size();
    }
    return gathered;
  }

  void retire(const std::vector<Piece>& written, std::optional<Error> failure) {
    const std::lock_guard lock(lock_);
    if (closed_) return;
    ++writes_;
    if (failure) results_.failures.push_back(std::move(*failure));
    for (const Piece& piece : written) {
      if (piece.credit) results_.credits.push_back(*piece.credit);
      if (piece.is_message) message_bytes_ -= piece.payload.size();
      pieces_.pop_front();
    }
    if ((pieces_.empty() && reports_idleness_) || !results_.credits.empty() || !results_.failures.empty())
      on_results_();
  }

  Callback on_results_;
  std::mutex lock_;
  std::condition_variable changed_;
  std::deque<Piece> pieces_;
  Results results_;
  std::size_t message_bytes_ = 0;
  std::uint64_t writes_ = 0;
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
  // A credit with nothing before it need not wake the thread. A spool must, since pouring it can block.
  if (piece.payload.empty() && (!queue_ || !queue_->progress())) return hand_back(piece.credit);
  const auto failure = queue_ ? std::nullopt : mca::guard({}, [this] { start_thread(); });
  if (!failure) return queue_->push(std::move(piece));
  const bool is_lost = !piece.is_message || piece.payload.size() > PIPE_BUF;
  if (is_lost && !std::exchange(has_lacked_thread_, true))
    credits_.add([this, why = *failure] { handlers_.on_failure(why); });
  write_without_waiting(std::move(piece));
}

void OutputWriter::hand_back(const std::optional<protocol::Credit>& credit) {
  if (credit) credits_.add([this, credit = *credit] { handlers_.on_credit(credit); });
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
  if (!queue_) return has_lacked_thread_ ? credits_.add(std::move(callback)) : callback();
  on_idle_ = std::move(callback);
  queue_->report_idleness();
  collect();
}

void OutputWriter::collect() {
  const auto results = queue_->take_results();
  for (const auto& credit : results.credits) handlers_.on_credit(credit);
  for (const auto& failure : results.failures) handlers_.on_failure(failure);
  // A handler may have written more.
  if (on_idle_ && results.idle && !queue_->progress()) std::exchange(on_idle_, nullptr)();
}

void OutputWriter::hurry() {
  hurries_all_ = true;
  hurry_files();
}

void OutputWriter::hurry_files() {
  if (!patience_) watch_progress();
}

void OutputWriter::watch_progress() {
  patience_ = loop_.after(reader_patience, [this, before = queue_ ? queue_->progress() : std::nullopt] {
    const bool is_stuck = before && before == queue_->progress();
    if (is_stuck && (hurries_all_ || !awaited_file().empty())) return abandon();
    watch_progress();
  });
}

std::string OutputWriter::awaited_file() const {
  const Destination to = queue_->next_destination();
  return to.path.empty() ? file_behind(to.descriptor) : to.path;
}

void OutputWriter::abandon() {
  abandoned_ = true;
  stuck_file_ = awaited_file();
  const auto unwritten = queue_->close();
  for (const auto& credit : queue_->take_results().credits) handlers_.on_credit(credit);
  for (const Piece& piece : unwritten) write_without_waiting(piece);
  if (!stuck_file_.empty() && handlers_.on_stuck_file) handlers_.on_stuck_file(stuck_file_);
  collect();
}

void OutputWriter::write_without_waiting(Piece piece) {
  pollfd writable{piece.to.descriptor, POLLOUT, 0};
  const bool is_stuck = !stuck_file_.empty() && file_behind(piece.to.descriptor) == stuck_file_;
  if (piece.is_message && !is_stuck && ::poll(&writable, 1, 0) == 1 && writable.revents == POLLOUT)
    write_fully(piece.to.descriptor, piece.payload.bytes().view().substr(0, PIPE_BUF));
  hand_back(piece.credit);
}

}  // namespace muster::cli
