#include "framework/mca/loader.hpp"

#include <dlfcn.h>
#include <ltdl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <set>

#include "framework/os/mounts.hpp"
#include "framework/toolbox/system_files.hpp"

namespace muster::mca::loader {

namespace {

lt_dlhandle open_module(const std::string& name, int (*advise)(lt_dladvise*)) {
  lt_dladvise advice = nullptr;
  if (lt_dlinit() != 0 || lt_dladvise_init(&advice) != 0) throw Error(concat("cannot start libltdl: ", lt_dlerror()));
  advise(&advice);
  lt_dladvise_resident(&advice);
  lt_dlhandle module = lt_dlopenadvise(name.c_str(), advice);
  lt_dladvise_destroy(&advice);
  return module;
}

/// libltdl binds lazily, and calls every failure "file not found". dlopen binds at once, and gives the real cause.
void link_now(const std::string& path) {
  if (dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL) != nullptr) return;
  std::string_view cause = dlerror();
  if (cause.starts_with(path + ": ")) cause.remove_prefix(path.size() + 2);
  throw Error(std::string(cause));
}

lt_dlhandle open_file(const std::string& path) {
  lt_dlhandle module = open_module(path, lt_dladvise_local);
  if (module != nullptr) return module;
  link_now(path);
  throw Error("libltdl cannot open it");
}

/// Where the child of try_loading() reports, since a terminate handler takes no argument.
constexpr int result_descriptor = 3;

std::string cause_of(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    return error.what();
  } catch (const std::exception& error) {
    return concat("it threw while loading: ", error.what());
  } catch (...) {
    return "it threw while loading";
  }
}

/// Writes the cause of failure, if any, and then a newline. A crash writes nothing.
[[noreturn]] void exit_with_result(const std::string& cause) {
  const auto result = cause.substr(0, 2000) + '\n';
  ::_exit(::write(result_descriptor, result.data(), result.size()) > 0 ? 0 : 1);
}

[[noreturn]] void exit_with_exception() {
  const auto thrown = std::current_exception();
  exit_with_result(thrown ? cause_of(thrown) : "it called std::terminate while loading");
}

using Attempt = void (*)(const std::string& path);

[[noreturn]] void run_trial(Attempt attempt, const std::string& path, int report) {
  prctl(PR_SET_DUMPABLE, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::dup2(report, result_descriptor);
  const int nowhere = ::open("/dev/null", O_WRONLY | O_CLOEXEC);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(nowhere, stream);
  // An exception from an initializer cannot always unwind through the linker.
  std::set_terminate(exit_with_exception);
  try {
    attempt(path);
  } catch (...) {
    exit_with_exception();
  }
  exit_with_result({});
}

/// The deadline is counted in steps, so that the time during which all processes were stopped uses up only one step.
constexpr int trial_seconds = 5;
constexpr int steps_per_second = 10;

/// Like the set of loaded files, this belongs to the process.
std::set<std::string>& hung_files() {
  static std::set<std::string> files;
  return files;
}

std::string why_hung() {
  return concat("it did not load within ", trial_seconds,
                " s: an initializer hangs, or its file server does not answer");
}

/// The child process that tries one file or folder.
class Trial {
 public:
  Trial(Attempt attempt, std::string path) : path_(std::move(path)) {
    try {
      start(attempt);
    } catch (const Error& error) {
      failure_ = error.what();
    }
  }

  /// Readable when the child has written its result or has died; negative if there is no child.
  int report() const { return report_.get(); }

  TrialResult conclude(bool has_reported) {
    if (!report_) return {failure_};
    ::kill(child_, SIGKILL);
    // A child that is stuck in the kernel may outlast even that signal.
    TEMP_FAILURE_RETRY(::waitpid(child_, nullptr, has_reported ? 0 : WNOHANG));
    if (!has_reported) {
      hung_files().insert(path_);
      return {why_hung(), true};
    }
    std::array<char, 2048> result{};
    const auto length = TEMP_FAILURE_RETRY(::read(report_.get(), result.data(), result.size()));
    if (length <= 0) return {"it crashes while it is loaded: the file is cut short, or an initializer fails"};
    return {std::string(result.data(), static_cast<std::size_t>(length) - 1)};
  }

 private:
  void start(Attempt attempt) {
    if (hung_files().contains(path_)) throw Error(why_hung());
    Pipe report = Pipe::open();
    child_ = ::fork();
    if (child_ < 0) throw os_error("cannot fork");
    if (child_ == 0) run_trial(attempt, path_, report.write.get());
    report_ = std::move(report.read);
  }

  std::string path_;
  std::string failure_;
  pid_t child_ = 0;
  Descriptor report_;
};

std::vector<TrialResult> try_each(Attempt attempt, const std::vector<std::string>& paths) {
  std::vector<Trial> trials;
  trials.reserve(paths.size());
  for (const std::string& path : paths) trials.emplace_back(attempt, path);
  std::vector<TrialResult> results;
  int steps_left = trial_seconds * steps_per_second;
  for (Trial& trial : trials) {
    pollfd report{trial.report(), POLLIN, 0};
    while (report.fd >= 0 && ::poll(&report, 1, steps_left > 0 ? 1000 / steps_per_second : 0) <= 0 && steps_left > 0)
      --steps_left;
    results.push_back(trial.conclude(report.revents != 0));
  }
  return results;
}

}  // namespace

std::vector<Symbol> preloaded() {
  std::vector<Symbol> symbols;
  lt_dlhandle module = open_module("muster_preloaded", lt_dladvise_preload);
  if (module == nullptr) return symbols;
  for (const auto* symbol = static_cast<const lt_dlsymlist*>(lt_dlsym(module, "index")); symbol->name != nullptr;
       ++symbol)
    symbols.push_back({symbol->name, symbol->address});
  return symbols;
}

void* load(const std::string& path, const std::string& symbol) {
  void* address = lt_dlsym(open_file(path), symbol.c_str());
  if (address == nullptr) throw Error(concat("it lacks the symbol ", symbol));
  return address;
}

void* load_completely(const std::string& path, const std::string& symbol) {
  link_now(path);
  return load(path, symbol);
}

void* look_up(const std::string& path, const std::string& symbol) {
  link_now(path);
  return lt_dlsym(open_file(path), symbol.c_str());
}

std::vector<TrialResult> try_loading(const std::vector<std::string>& paths) { return try_each(link_now, paths); }

std::vector<std::string> silent_among(std::vector<std::string> folders) {
  std::erase_if(folders, is_local_path);
  const auto results = try_each([](const std::string& folder) { entries_of(folder); }, folders);
  std::vector<std::string> silent;
  for (std::size_t index = 0; index < folders.size(); ++index) {
    if (results[index].has_hung) silent.push_back(folders[index]);
  }
  return silent;
}

}  // namespace muster::mca::loader
