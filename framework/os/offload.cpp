#include "framework/os/offload.hpp"

#include <sys/prctl.h>

#include <csignal>
#include <cstring>
#include <muster/codec.hpp>
#include <muster/descriptor.hpp>

#include "framework/mca/guard.hpp"
#include "framework/os/closing.hpp"
#include "framework/toolbox/words.hpp"

namespace muster {

namespace {

constexpr int report_descriptor = 3;

/// The work may start programs, which must find the usual streams and signals, and must end with it if it is killed.
void leave_parent(int report) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::setsid();
  ::dup2(report, report_descriptor);
  ::fcntl(report_descriptor, F_SETFD, FD_CLOEXEC);
  // Otherwise a child that is stuck would keep its parent's links and pipes open.
  close_between(report_descriptor + 1);
  const Descriptor nowhere(::open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(nowhere.get(), stream);
  (void)std::signal(SIGPIPE, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

[[noreturn]] void work_and_exit(const BlockingWork& work, int report) {
  leave_parent(report);
  Result<Bytes> result;
  if (auto failure = mca::guard({}, [&] { result = work.run(); })) result = std::move(*failure);
  const Bytes bytes = encode(result);
  const bool has_reported = ::write(report_descriptor, bytes.data(), bytes.size()) == std::ssize(bytes);
  if (work.takes_its_group_along && work.takes_its_group_along()) ::kill(-::getpid(), SIGKILL);
  ::_exit(has_reported ? 0 : 1);
}

class Offloaded final : public Interface {
 public:
  Offloaded(Loop& loop, Processes& processes, const BlockingWork& work, std::function<void(Result<Bytes>)> done)
      : done_(std::move(done)) {
    const auto failure = mca::guard({}, [&] {
      Pipe pipe = Pipe::open();
      const pid_t child = ::fork();
      if (child < 0) throw os_error("cannot start a process");
      if (child == 0) work_and_exit(work, pipe.write.get());
      child_ = processes.adopt(child, std::bind_front(&Offloaded::conclude, this));
      report_ = std::move(pipe.read);
      ::fcntl(report_.get(), F_SETFL, O_NONBLOCK);
      waiting_ = loop.when_readable(report_.get(), [this] { read_report(); });
    });
    if (failure) waiting_ = loop.after({}, [this, why = *failure] { finish(why); });
    if (work.limit == Duration()) return;
    deadline_ = loop.after(work.limit, [this, path = work.path] {
      finish(Error(concat(in_quotes(path), " does not answer"), "check that path's file server"));
    });
  }

 private:
  /// Returns whether there may be more.
  bool read_report() {
    std::array<char, 65536> block;  // NOLINT(*-member-init): filled by read
    const ssize_t size = ::read(report_.get(), block.data(), block.size());
    if (size > 0) bytes_.append(block.data(), static_cast<std::size_t>(size));
    if (size == 0) waiting_.reset();
    return size > 0;
  }

  /// The work ends with the child's exit and not with the pipe's close, since a process that the child has forked may
  /// still hold the pipe.
  void conclude(const Exit& exit) {
    for (bool has_more = true; has_more;) has_more = read_report();
    Result<Bytes> result;
    if (mca::guard({}, [&] { result = decode<Result<Bytes>>(bytes_); })) {
      // NOLINTNEXTLINE(concurrency-mt-unsafe): it is safe for the numbers of real signals
      const std::string how = exit.signal != 0 ? ::strsignal(exit.signal) : concat("exit status ", exit.code);
      result = Error(concat("its process has died (", how, ')'));
    }
    finish(std::move(result));
  }

  void finish(Result<Bytes> result) {
    waiting_.reset();
    deadline_.reset();
    child_.reset();
    std::exchange(done_, {})(std::move(result));
  }

  std::function<void(Result<Bytes>)> done_;
  std::unique_ptr<Process> child_;
  Descriptor report_;
  Bytes bytes_;
  Handle waiting_;
  Handle deadline_;
};

}  // namespace

Handle offload(Loop& loop, Processes& processes, const BlockingWork& work, std::function<void(Result<Bytes>)> done) {
  return std::make_unique<Offloaded>(loop, processes, work, std::move(done));
}

}  // namespace muster
