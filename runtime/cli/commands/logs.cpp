// `muster logs`.
#include "runtime/cli/commands/commands.hpp"
#include "runtime/cli/dvm/directory.hpp"
#include "runtime/cli/options/values.hpp"
#include "runtime/cli/session/background.hpp"
#include "runtime/cli/session/session.hpp"

namespace muster::cli {

namespace {

using namespace protocol::client;

constexpr std::size_t block_size = std::size_t{256} << 10;
constexpr Duration look_interval = std::chrono::milliseconds(100);

/// Copies a job's file to standard output, a block at a time, at its reader's pace.
class Tail {
 public:
  Tail(Loop& loop, Session& session, JobId job, bool follows)
      : loop_(loop), session_(session), job_(job), may_grow_(follows) {}

  void take(const Event& event) {
    if (const auto* file = std::get_if<OutputFile>(&event)) {
      path_ = output_path(file->stem, job_);
      if (may_grow_) session_.send(Wait{.job = job_});
      copy_block();
    } else if (const auto* finished = std::get_if<Finished>(&event)) {
      if (path_.empty() && finished->failure) session_.fail(*finished->failure);
      may_grow_ = false;
    }
  }

 private:
  void copy_block() {
    if (session_.presenter().status() != 0) return session_.end(0);
    if (!file_) file_ = Descriptor(::open(path_.c_str(), O_RDONLY | O_CLOEXEC));
    Bytes block(block_size, '\0');
    const ssize_t size = file_ ? ::read(file_.get(), block.data(), block.size()) : errno == ENOENT ? 0 : -1;
    if (size < 0) return session_.fail(os_error("cannot read " + path_));
    if (size > 0) {
      block.resize(size);
      session_.presenter().writer().write({{STDOUT_FILENO}, Buffer(std::move(block)), [this] { copy_block(); }});
    } else if (may_grow_) {
      next_look_ = loop_.after(look_interval, [this] { copy_block(); });
    } else {
      if (!file_) session_.presenter().report(Error(concat("job ", job_, " has no output in ", path_)));
      session_.end(0);
    }
  }

  Loop& loop_;
  Session& session_;
  JobId job_;
  bool may_grow_;
  std::string path_;
  Descriptor file_;
  Handle next_look_;
};

}  // namespace

int show_output(daemon::System& system, const CommandLine& line) {
  const JobId job = parse_id(line.operands.front(), "job");
  using Stay = DvmDirectory::Stay;
  Session session(system);
  session.connect(DvmDirectory(system.registry()).connect(line.dvm, line.follow ? Stay::long_term : Stay::brief));
  if (!line.follow) session.require_answers(Error("`muster logs` has given up"));
  session.send(FindOutput{job});
  Tail tail(system.loop(), session, job, line.follow);
  return session.run({.on_event = std::bind_front(&Tail::take, &tail)});
}

}  // namespace muster::cli
