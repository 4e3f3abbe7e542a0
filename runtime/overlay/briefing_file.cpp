#include "runtime/overlay/briefing_file.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <csignal>
#include <cstring>

#include "framework/os/closing.hpp"
#include "framework/os/lineage.hpp"
#include "framework/toolbox/socket_pair.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/parameters/all.hpp"

namespace muster::overlay {

namespace {

constexpr unsigned seconds_for_file_server = 60;
/// In place of an error number: the file system gives the file another owner, or lets other users access it.
constexpr int not_private = -1;

Error briefing_error(const char* action, const std::string& path, int number) {
  const auto what = concat("cannot ", action, " the briefing ", path);
  return usage_error(
      number == not_private ? concat(what, ": it is not this user's alone") : os_error(what, number).cause(),
      concat("set ", parameter::briefing_folder.name,
             " to a folder that all hosts share, and that keeps owners and modes"));
}

bool is_private(const Descriptor& file) {
  struct stat found {};
  return ::fstat(file.get(), &found) == 0 && S_ISREG(found.st_mode) && found.st_uid == ::geteuid() &&
         (found.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

std::string new_briefing_path(mca::Registry& registry) {
  const std::string folder = registry.parameters().string(parameter::briefing_folder);
  if (!folder.starts_with('/')) {
    throw usage_error(
        concat("the briefing cannot go into ", in_quotes(folder)),
        concat("set ", parameter::briefing_folder.name, " to the full path of a folder that all hosts share"));
  }
  std::uint64_t number = 0;
  std::memcpy(&number, registry.services().random(sizeof number).data(), sizeof number);
  return concat(folder, "/.muster-briefing-", number);
}

/// Returns an error number, or 0. Only close() makes sure that other hosts see the bytes.
int fill_briefing(Descriptor file, BytesView bytes) {
  if (!is_private(file)) return not_private;
  while (!bytes.empty()) {
    const auto written = ::write(file.get(), bytes.data(), bytes.size());
    if (written < 0) return errno;
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return ::close(file.release()) == 0 ? 0 : errno;
}

/// Runs in the child: writes the file, and removes it when the socket closes. Exits with 1 if the file is left behind.
[[noreturn]] void keep_briefing(const std::string& path, BytesView briefing, int socket) {
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  ::setsid();
  ::dup2(socket, STDIN_FILENO);
  close_between(STDOUT_FILENO);
  BriefingFile::limit_wait();

  // Until there is a file to remove, this child dies with its parent.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR));
  int outcome = file ? 0 : errno;
  ::prctl(PR_SET_PDEATHSIG, 0);
  lineage::break_away();

  const bool exists = outcome == 0;
  if (exists) outcome = fill_briefing(std::move(file), briefing);
  ::alarm(0);
  if (::write(STDIN_FILENO, &outcome, sizeof outcome) > 0) {
    [[maybe_unused]] const auto at_end = ::read(STDIN_FILENO, &outcome, 1);
  }
  BriefingFile::limit_wait();
  ::_exit(!exists || ::unlink(path.c_str()) == 0 || errno == ENOENT ? 0 : 1);
}

}  // namespace

BriefingFile::BriefingFile(mca::Registry& registry, BytesView briefing, Handlers handlers)
    : path_(new_briefing_path(registry)), handlers_(std::move(handlers)) {
  auto [ours, theirs] = socket_pair_for("the briefing");
  socket_ = std::move(ours);
  const pid_t child = ::fork();
  if (child < 0) throw os_error("cannot start a process");
  if (child == 0) keep_briefing(path_, briefing, theirs.get());
  child_ = registry.services().processes.adopt(child, [this, &log = registry.log("plm")](const Exit& exit) {
    if (exit.code != 0 || exit.signal != 0) log.warn(path_, " may be left behind; it holds the key, so remove it");
    handlers_.on_gone();
  });
  reading_ = registry.services().loop.when_readable(socket_.get(), [this] { read_outcome(); });
}

void BriefingFile::read_outcome() {
  reading_.reset();
  int outcome = 0;
  if (::read(socket_.get(), &outcome, sizeof outcome) != sizeof outcome) outcome = ETIMEDOUT;
  handlers_.on_written(outcome == 0 ? std::nullopt : std::optional(briefing_error("write", path_, outcome)));
}

void BriefingFile::remove() {
  reading_.reset();
  // Another forked child may still hold a copy of this descriptor.
  ::shutdown(socket_.get(), SHUT_RDWR);
  socket_ = {};
}

// Anyone can read the path in `ps`, and could put a briefing of their own there once the real one is gone.
Descriptor BriefingFile::open(const std::string& path) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!file) throw briefing_error("read", path, errno);
  if (!is_private(file)) throw briefing_error("trust", path, not_private);
  return file;
}

void BriefingFile::limit_wait() {
  sigset_t alarm_only;
  ::sigemptyset(&alarm_only);
  ::sigaddset(&alarm_only, SIGALRM);
  (void)std::signal(SIGALRM, SIG_DFL);
  ::sigprocmask(SIG_UNBLOCK, &alarm_only, nullptr);
  ::alarm(seconds_for_file_server);
}

}  // namespace muster::overlay
