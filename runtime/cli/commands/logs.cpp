// `muster logs`.
#include <csignal>

#include "framework/mca/guard.hpp"
#include "runtime/cli/commands/commands.hpp"
#include "runtime/cli/dvm/directory.hpp"
#include "runtime/cli/options/values.hpp"
#include "runtime/cli/output/console.hpp"
#include "runtime/cli/session/background.hpp"
#include "runtime/cli/session/session.hpp"

namespace muster::cli {

namespace {

using namespace protocol::client;

constexpr Duration look_interval = std::chrono::milliseconds(100);

/// Reads a file that may not be there yet. If its server does not answer, the watchdog ends the command.
class GrowingFile {
 public:
  explicit GrowingFile(std::string path) : path_(std::move(path)) {}

  const std::string& path() const { return path_; }
  bool was_found() const { return static_cast<bool>(file_); }

  /// Empty at the file's present end.
  Bytes next_block() {
    if (!file_) file_ = Descriptor(::open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (!file_ && errno == ENOENT) return {};
    Bytes block(std::size_t{256} << 10, '\0');
    const ssize_t size = file_ ? ::read(file_.get(), block.data(), block.size()) : -1;
    if (size < 0) throw os_error("cannot read " + path_);
    block.resize(size);
    return block;
  }

 private:
  std::string path_;
  Descriptor file_;
};

/// Asks the head for a job's file, and with --follow prints it until the job has ended.
class Follower {
 public:
  Follower(daemon::System& system, const CommandLine& line, JobId job)
      : loop_(system.loop()), session_(system), job_(job), follows_(line.follow) {
    using Stay = DvmDirectory::Stay;
    session_.connect(DvmDirectory(system.registry()).connect(line.dvm, follows_ ? Stay::long_term : Stay::brief));
    if (!follows_) session_.require_answers(Error("`muster logs` has given up"));
    session_.send(FindOutput{job});
  }

  /// Returns the status, and the file if more of it is to be printed. The file is open at the first byte not yet
  /// printed.
  std::pair<int, std::optional<GrowingFile>> run() && {
    const int status = session_.run({.on_event = [this](const Event& event) { take(event); }});
    if (status > status::signalled || session_.presenter().status() != 0) file_.reset();
    return {status, std::move(file_)};
  }

 private:
  void take(const Event& event) {
    if (const auto* found = std::get_if<OutputFile>(&event)) {
      file_.emplace(output_path(found->stem, job_));
      if (!follows_) return session_.end(0);
      session_.send(Wait{.job = job_});
      print_block();
    } else if (const auto* finished = std::get_if<Finished>(&event)) {
      follows_ = false;
      if (!file_ && finished->failure) return session_.fail(*finished->failure);
      session_.end(0);
    }
  }

  void print_block() {
    if (!file_ || !follows_ || session_.presenter().status() != 0) return session_.end(0);
    Bytes block;
    if (const auto failure = mca::guard({}, [&] { block = file_->next_block(); })) return session_.fail(*failure);
    if (block.empty()) {
      next_look_ = loop_.after(look_interval, [this] { print_block(); });
    } else {
      session_.presenter().writer().write({{STDOUT_FILENO}, Buffer(std::move(block)), [this] { print_block(); }});
    }
  }

  Loop& loop_;
  Session session_;
  JobId job_;
  bool follows_;
  std::optional<GrowingFile> file_;
  Handle next_look_;
};

}  // namespace

/// The rest of the file is printed after leaving the head, which a pager must not tie up, and which may have stopped.
int show_output(daemon::System& system, const CommandLine& line) {
  const JobId job = parse_id(line.operands.front(), "job");
  auto [status, file] = Follower(system, line, job).run();
  if (!file) return status;
  // The session has left the signals that end Muster blocked.
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  for (Bytes block = file->next_block(); !block.empty(); block = file->next_block()) {
    if (!print(block)) return status::signalled + SIGPIPE;
  }
  if (!file->was_found())
    system.registry().log("runtime").warn("job ", job, " has written nothing, or ", file->path(), " was removed");
  return status;
}

}  // namespace muster::cli
