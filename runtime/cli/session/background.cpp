#include "runtime/cli/session/background.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/system_files.hpp"
#include "runtime/cli/files.hpp"
#include "runtime/cli/output/console.hpp"
#include "runtime/cli/session/submission.hpp"
#include "runtime/cli/watchdog.hpp"

namespace muster::cli {

namespace {

int await_release(pid_t child, const Descriptor& from_child) {
  if (unsigned char status = 0; ::read(from_child.get(), &status, 1) == 1) return status;
  // A child that exits without sending a status was ended by its watchdog, which has printed the reason.
  if (int state = 0; ::waitpid(child, &state, 0) == child && WIFEXITED(state)) return WEXITSTATUS(state);
  throw Error("the background client has died");
}

}  // namespace

int Background::start(const mca::Settings& settings, const CommandLine& line, const Client& client) {
  Pipe pipe = Pipe::open();
  watchdog::stop();
  const pid_t child = ::fork();
  if (child < 0) throw os_error("cannot start the background client");
  if (child > 0) {
    pipe.write = {};
    return await_release(child, pipe.read);
  }

  ::setsid();
  // Until the child has detached, it ends with the command that forked it.
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  Background background(std::move(pipe.write));
  const int status = status_of([&] {
    const Duration limit = time_limit_of(line, current_environment());
    const bool is_run = line.verb == Verb::run;
    if (is_run) {
      watchdog::start_preparation(limit);
    } else {
      watchdog::start(limit);
    }
    // A batch needs the working directory even if its jobs' output goes elsewhere, since it writes its summary there.
    if (!(is_run && line.style.only_to_files) && ::access(".", W_OK) != 0) {
      throw usage_error(os_error("cannot keep the job's output in this directory").cause(),
                        concat("start it from another", is_run ? ", or use --output-filename DIR:nocopy" : ""));
    }
    daemon::System system(settings);
    return client(system, background);
  });
  // Once the job's id is printed the command has succeeded, however soon the job fails. `muster wait` tells of that.
  background.release(background.has_detached_ ? 0 : status);
  ::_exit(0);
}

/// Inherited descriptors stay open until release(), since a list of jobs or values may come as /dev/fd/63.
Background::Background(Descriptor to_parent) : to_parent_(std::move(to_parent)) {
  for (const std::string& name : entries_of("/proc/self/fd")) {
    const int descriptor = whole_number<int>(name).value_or(0);
    if (descriptor > STDERR_FILENO && descriptor != to_parent_.get() && ::fcntl(descriptor, F_GETFD) >= 0)
      inherited_.push_back(descriptor);
  }
}

const std::string& Background::stem_for(const std::string& dvm_name, const Environment& environment) {
  return stem_ = absolute_path(environment, concat("muster-", dvm_name, '-'));
}

void Background::detach(JobId id, Presenter& presenter) {
  if (std::exchange(has_detached_, true)) return;
  presenter.screen().lines(protocol::Stream::out, concat(id, '\n'));
  presenter.screen().redirect(output_path(stem_.substr(stem_.rfind('/') + 1), id));
  presenter.writer().write({.to = {STDOUT_FILENO}, .on_written = [this] { release(0); }});
}

void Background::release(int status) {
  if (!to_parent_) return;
  ::prctl(PR_SET_PDEATHSIG, 0);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) silence(stream);
  for (const int descriptor : inherited_) ::close(descriptor);
  write_fully(std::exchange(to_parent_, {}).get(), std::string(1, static_cast<char>(status)));
}

}  // namespace muster::cli
