#include "framework/os/offload.hpp"

#include <sys/prctl.h>

#include <csignal>
#include <muster/codec.hpp>
#include <muster/descriptor.hpp>

#include "framework/mca/guard.hpp"
#include "framework/toolbox/words.hpp"

namespace muster {

namespace {

[[noreturn]] void work_and_exit(const std::function<Bytes()>& work, int report) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Or a child that is stuck would keep its parent's links and pipes open.
  ::dup2(report, STDIN_FILENO);
  ::closefrom(STDOUT_FILENO);
  Result<Bytes> result;
  if (auto failure = mca::guard({}, [&] { result = work(); })) result = std::move(*failure);
  const Bytes bytes = encode(result);
  ::_exit(::write(STDIN_FILENO, bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size()) ? 0 : 1);
}

class Offloaded final : public Interface {
 public:
  Offloaded(Loop& loop, Processes& processes, const BlockingWork& work, std::function<void(Result<Bytes>)> done)
      : done_(std::move(done)) {
    const auto failure = mca::guard({}, [&] {
      Pipe pipe = Pipe::open();
      const pid_t child = ::fork();
      if (child < 0) throw os_error("cannot start a process");
      if (child == 0) work_and_exit(work.run, pipe.write.get());
      child_ = processes.adopt(child, {});
      report_ = std::move(pipe.read);
      waiting_ = loop.when_readable(report_.get(), [this] { read_report(); });
    });
    if (failure) waiting_ = loop.after({}, [this, why = *failure] { finish(why); });
    if (work.limit == Duration()) return;
    deadline_ = loop.after(work.limit, [this, path = work.path] {
      finish(Error(concat(in_quotes(path), " does not answer"), "check that path's file server"));
    });
  }

 private:
  void read_report() {
    std::array<char, 65536> block;  // NOLINT(*-member-init): filled by read
    const ssize_t size = ::read(report_.get(), block.data(), block.size());
    if (size > 0) {
      bytes_.append(block.data(), static_cast<std::size_t>(size));
      return;
    }
    Result<Bytes> result;
    if (mca::guard({}, [&] { result = decode<Result<Bytes>>(bytes_); })) result = Error("a helper process has died");
    finish(std::move(result));
  }

  void finish(Result<Bytes> result) {
    waiting_.reset();
    deadline_.reset();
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
