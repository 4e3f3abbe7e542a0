#include "framework/stacks/support/python.hpp"

#include <spawn.h>
#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "framework/toolbox/system_files.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::stacks {

namespace {

using Json = nlohmann::json;

/// py-spy reads the process while it runs, and so may meet a frame that is half made, and fail.
constexpr int most_runs = 3;

PythonThread thread_in(const Json& dumped) {
  const Json& id = dumped.at("os_thread_id");
  const Json& name = dumped.at("thread_name");
  PythonThread thread{id.is_null() ? 0 : id.get<pid_t>(), name.is_null() ? "" : name.get<std::string>()};
  for (const Json& frame : dumped.at("frames"))
    thread.frames.push_back({frame.at("name"), frame.at("filename"), frame.at("line")});
  return thread;
}

}  // namespace

PySpy::PySpy(pid_t process) : process_(process) { start(); }

void PySpy::start() {
  Pipe pipe = Pipe::open();
  const std::string pid = std::to_string(process_);
  // Without --nonblocking it would stop the process, and some system calls would fail.
  const std::array<const char*, 7> words{"py-spy", "dump", "--json", "--nonblocking", "--pid", pid.c_str(), nullptr};
  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    ::posix_spawn_file_actions_adddup2(&actions, pipe.write.get(), stream);
  start_error_ = ::posix_spawnp(&child_, words[0], &actions, nullptr, const_cast<char* const*>(words.data()), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  output_ = std::move(pipe.read);
}

std::string PySpy::await_output() {
  if (start_error_ == ENOENT) throw Error("Python's frames need py-spy on the PATH");
  if (start_error_ != 0) throw os_error("cannot run py-spy", start_error_);
  std::string output = rest_of(output_);
  ::waitpid(child_, nullptr, 0);
  return output;
}

std::vector<PythonThread> PySpy::threads() {
  for (int run = 1;; ++run, start()) {
    const std::string output = await_output();
    try {
      std::vector<PythonThread> all;
      for (const Json& dumped : Json::parse(output)) all.push_back(thread_in(dumped));
      return all;
    } catch (const Json::exception&) {
      if (run == most_runs) throw Error("py-spy gave no frames: " + in_quotes(output.substr(0, output.find('\n'))));
    }
  }
}

}  // namespace muster::stacks
