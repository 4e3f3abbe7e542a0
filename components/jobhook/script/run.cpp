#include "components/jobhook/script/run.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <muster/codec.hpp>
#include <muster/descriptor.hpp>

#include "framework/toolbox/memory_file.hpp"

namespace muster::jobhook_script {

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t most_output = std::size_t{1} << 20;
constexpr std::size_t most_errors = std::size_t{64} << 10;
constexpr std::size_t most_last_words = 2000;

/// A pipe from the script's process, and what has come through it.
struct CapturedPipe {
  Pipe pipe = Pipe::open();
  std::string text;

  void read() {
    std::array<char, 65536> block{};
    const auto size = ::read(pipe.read.get(), block.data(), block.size());
    if (size == 0) pipe.read = {};
    if (size > 0) text.append(block.data(), static_cast<std::size_t>(size));
  }

  /// A process that the script has left in the background would die of SIGPIPE without a reader.
  void discard_rest() {
    read();
    if (!pipe.read || ::fork() != 0) return;
    ::dup2(pipe.read.get(), STDIN_FILENO);
    ::fcntl(STDIN_FILENO, F_SETFL, 0);
    ::execl("/bin/cat", "cat", nullptr);
    ::_exit(status::failure);
  }
};

/// Why execvp() has just failed.
Error start_failure(const Script& script) {
  const int number = errno;
  const std::string failure = concat("cannot execute ", script.title());
  if (number != ENOENT) return Error(os_error(failure, number).cause(), "it must be a program that you may execute");
  if (::access(script.path.c_str(), F_OK) == 0)
    return Error(concat(failure, ": its interpreter was not found"),
                 "check its #! line, also for a Windows line ending");
  return Error(concat(script.title(), " was not found", script.path.starts_with('/') ? "" : " in " + script.directory),
               "give the full path of a program that is on this host, without arguments");
}

/// A missing directory is no error, since the script may be the one to make it. If the script cannot start, the Error
/// is written to `report`.
[[noreturn]] void exec_script(Script script, const std::array<int, 3>& streams, int report) {
  for (int target = 0; target < std::ssize(streams); ++target) ::dup2(streams.at(target), target);
  sigset_t none;
  sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
  if (::chdir(script.directory.c_str()) == 0) script.environment.set("PWD", script.directory);
  std::vector<char*> variables;
  variables.reserve(script.environment.entries.size() + 1);
  for (std::string& entry : script.environment.entries) variables.push_back(entry.data());
  variables.push_back(nullptr);
  environ = variables.data();
  const bool is_here = script.path.find('/') == std::string::npos && ::access(script.path.c_str(), F_OK) == 0;
  ::execlp(concat(is_here ? "./" : "", script.path).c_str(), script.path.c_str(), nullptr);
  const Bytes why = encode(start_failure(script));
  ::_exit(::write(report, why.data(), why.size()) > 0 ? status::cannot_execute : status::failure);
}

class ScriptProcess {
 public:
  explicit ScriptProcess(const Script& script) : script_(script) {
    sigset_t exits;
    sigemptyset(&exits);
    sigaddset(&exits, SIGCHLD);
    ::pthread_sigmask(SIG_BLOCK, &exits, nullptr);
    exits_ = Descriptor(::signalfd(-1, &exits, SFD_CLOEXEC | SFD_NONBLOCK));
    const Descriptor input = memory_file(script.input, "cannot hand a script its input");
    pid_ = exits_ ? ::fork() : -1;
    if (pid_ < 0) throw os_error("cannot start " + script.title());
    if (pid_ == 0)
      exec_script(script, {input.get(), out_.pipe.write.get(), error_.pipe.write.get()},
                  start_failure_.pipe.write.get());
    for (CapturedPipe* stream : {&out_, &error_, &start_failure_}) {
      stream->pipe.write = {};
      ::fcntl(stream->pipe.read.get(), F_SETFL, O_NONBLOCK);
    }
  }

  Output finish() {
    const auto deadline = Clock::now() + std::chrono::duration<double>(script_.timeout);
    int state = 0;
    while (::waitpid(pid_, &state, WNOHANG) == 0) {
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
      if (left <= 0)
        fail(fmt::format("did not end within {:g} s", script_.timeout), "jobhook_base_timeout sets this limit");
      await(static_cast<int>(std::min<std::int64_t>(left, 60'000)));
    }
    await(0);
    start_failure_.read();
    if (!start_failure_.text.empty()) throw decode<Error>(start_failure_.text);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): this process has one thread
    if (WIFSIGNALED(state)) fail(concat("was killed (", ::strsignal(WTERMSIG(state)), ')'));
    if (WEXITSTATUS(state) != 0) fail(concat("exited with status ", WEXITSTATUS(state)));
    for (CapturedPipe* stream : {&out_, &error_}) stream->discard_rest();
    return {std::move(out_.text), std::move(error_.text)};
  }

 private:
  /// One read takes all that a pipe holds.
  void await(int milliseconds) {
    std::array<pollfd, 3> all{
        {{exits_.get(), POLLIN, 0}, {out_.pipe.read.get(), POLLIN, 0}, {error_.pipe.read.get(), POLLIN, 0}}};
    ::poll(all.data(), all.size(), milliseconds);
    signalfd_siginfo news{};
    [[maybe_unused]] const auto size = ::read(exits_.get(), &news, sizeof news);
    out_.read();
    error_.read();
    if (error_.text.size() > most_errors) error_.text.erase(0, error_.text.size() - most_errors);
    if (out_.text.size() > most_output) fail("has printed over 1 MiB", "have it write to a file");
  }

  [[noreturn]] void fail(const std::string& how, const std::string& remedy = {}) const {
    std::string words = error_.text.empty() ? out_.text : error_.text;
    words.erase(words.find_last_not_of(" \t\r\n") + 1);
    words.erase(0, words.size() - std::min(words.size(), most_last_words));
    throw Error(concat(script_.title(), ' ', how, words.empty() ? "" : ": ", words), remedy);
  }

  const Script& script_;
  CapturedPipe out_;
  CapturedPipe error_;
  CapturedPipe start_failure_;
  Descriptor exits_;
  pid_t pid_ = 0;
};

}  // namespace

std::string Script::title() const { return concat("the ", role, " '", path, '\''); }

Output run(const Script& script) { return ScriptProcess(script).finish(); }

}  // namespace muster::jobhook_script
