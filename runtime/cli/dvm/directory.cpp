#include "runtime/cli/dvm/directory.hpp"

#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <filesystem>
#include <set>
#include <thread>

#include "framework/toolbox/words.hpp"
#include "runtime/cli/files.hpp"
#include "runtime/cli/options/command_line.hpp"
#include "runtime/cli/session/local_socket.hpp"
#include "runtime/head/placement/allocation.hpp"

namespace muster::cli {

namespace {

constexpr std::size_t longest_dvm_name = 64;
constexpr std::string_view plain_default = "default";
/// What the default names of schedulers' jobs start with.
constexpr std::string_view jobs_default = "default.";
constexpr std::string_view job_socket = ".socket";
constexpr std::string_view control_socket = ".control";
/// Another command may hold a lock for a moment, to start, stop or clear a DVM.
constexpr int lock_attempts = 100;
constexpr std::chrono::milliseconds lock_pause(10);

bool is_allowed(unsigned char byte) {
  return std::isalnum(byte) != 0 || std::string_view("._-").find(static_cast<char>(byte)) != std::string::npos;
}

std::string default_name_in(std::string scheduler_job) {
  std::ranges::replace_if(scheduler_job, std::not_fn(is_allowed), '_');
  return (scheduler_job.empty() ? concat(plain_default) : concat(jobs_default, scheduler_job))
      .substr(0, longest_dvm_name);
}

void check_dvm_name(const std::string& name) {
  if (name.empty() || name.size() > longest_dvm_name || name[0] == '.' || name[0] == '-' ||
      !std::ranges::all_of(name, is_allowed)) {
    throw usage_error(
        in_quotes(name) + " cannot be a DVM's name",
        concat("use up to ", longest_dvm_name, " letters, digits and ._- and start with neither . nor -"));
  }
}

std::string temporary_folder(const Environment& environment) {
  const std::string named = environment.get("TMPDIR").value_or("");
  return named.starts_with('/') && ::access((named + "/.").c_str(), W_OK) == 0 ? named : "/tmp";
}

/// False also for a log that was removed between opening and locking it.
bool takes_lock(const Descriptor& log) {
  struct stat about {};
  return log && ::flock(log.get(), LOCK_EX | LOCK_NB) == 0 && ::fstat(log.get(), &about) == 0 && about.st_nlink > 0;
}

bool is_empty(const Descriptor& log) { return ::lseek(log.get(), 0, SEEK_END) == 0; }

}  // namespace

DvmDirectory::DvmDirectory(mca::Registry& registry)
    : path_(concat(temporary_folder(registry.services().environment), "/muster-dvms-", ::geteuid())),
      default_name_(default_name_in(placement::scheduler_job(registry))),
      inherited_name_(registry.services().environment.get(dvm_variable).value_or("")) {
  open();
}

std::string DvmDirectory::name_for(const std::string& typed) const {
  return typed.empty() || typed == plain_default ? default_name_ : typed;
}

std::string DvmDirectory::as_typed(const std::string& name) const {
  return name == default_name_ ? std::string(plain_default) : name;
}

void DvmDirectory::open() {
  directory_ = Descriptor(::open(path_.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat about {};
  if (!directory_ || ::fstat(directory_.get(), &about) != 0) return;
  if (!S_ISDIR(about.st_mode) || about.st_uid != ::geteuid() || (about.st_mode & (S_IRWXG | S_IRWXO)) != 0)
    throw Error(path_ + " is not a directory of this user's alone", "remove it, or set TMPDIR to another folder");
}

/// A socket's address is short, and TMPDIR may be long.
std::string DvmDirectory::short_path(const std::string& name, std::string_view suffix) const {
  return concat("/proc/self/fd/", directory_.get(), '/', name, suffix);
}

DvmConnection DvmDirectory::connect(const std::string& typed, Stay stay) {
  const std::string name = name_meant(typed);
  check_dvm_name(name);
  for (int attempt = 0; attempt < lock_attempts; ++attempt) {
    DvmHead::Files files = files_of(name);
    const std::string address = stay == Stay::brief ? files.control_address() : short_path(name, job_socket);
    if (Descriptor socket = files.control ? connect_locally(address, SOCK_STREAM) : Descriptor())
      return {std::move(socket), std::move(files)};
    if (auto connection = connect_by_fallback(name, stay)) return std::move(*connection);
    if (const State state = state_of(name); state != State::running) throw not_running(name, state);
    std::this_thread::sleep_for(lock_pause);
  }
  throw Error(concat("DVM ", name, " does not answer"), "if it was started on another host, run this command there");
}

/// A scheduler may give each of its jobs a private folder of the same name. The DVMs there are not this directory's.
std::vector<FallbackSockets> DvmDirectory::fallbacks() const {
  auto all = fallback_sockets_in(path_);
  std::erase_if(all, [this](const FallbackSockets& one) {
    struct stat about {};
    const bool is_removed = ::fstat(one.log.get(), &about) == 0 && about.st_nlink == 0;
    return !is_removed && !same_file(one.log.get(), files_of(one.name).log.get());
  });
  return all;
}

std::optional<DvmConnection> DvmDirectory::connect_by_fallback(const std::string& name, Stay stay) const {
  for (auto& [its_name, for_jobs, for_control, log] : fallbacks()) {
    Descriptor socket =
        its_name == name ? connect_locally(stay == Stay::brief ? for_control : for_jobs, SOCK_STREAM) : Descriptor();
    if (socket) return DvmConnection{std::move(socket), {name, {}, std::move(log), for_control}};
  }
  return std::nullopt;
}

std::vector<std::string> DvmDirectory::running() const {
  const auto with_files = names_in(State::running);
  std::set<std::string> names(with_files.begin(), with_files.end());
  for (const FallbackSockets& one : fallbacks()) names.insert(one.name);
  return {names.begin(), names.end()};
}

DvmHead::Files DvmDirectory::files_of(const std::string& name) const {
  const auto open_file = [&](std::string_view suffix, int flags) {
    return Descriptor(::openat(directory_.get(), concat(name, suffix).c_str(), flags | O_CLOEXEC));
  };
  Descriptor control = open_file(control_socket, O_PATH);
  // A DVM of release 0.1.0 has only the one socket.
  if (!control) control = open_file(job_socket, O_PATH);
  return {name, std::move(control), open_file(".log", O_RDONLY)};
}

/// Inside a scheduler's job, the default DVMs of other jobs do not count.
std::vector<std::string> DvmDirectory::candidates() const {
  auto names = running();
  if (default_name_ != plain_default)
    std::erase_if(names,
                  [this](const std::string& name) { return name.starts_with(jobs_default) && name != default_name_; });
  return names;
}

std::string DvmDirectory::name_meant(const std::string& typed) const {
  if (!typed.empty() && typed != plain_default) return typed;
  const bool is_in_job = default_name_ != plain_default;
  if ((is_in_job || !typed.empty()) &&
      (state_of(default_name_) == State::running || std::ranges::count(running(), default_name_) > 0))
    return default_name_;
  auto names = candidates();
  if (!typed.empty())
    std::erase_if(names, [&](auto& name) { return name != typed && !name.starts_with(jobs_default); });
  if (names.size() == 1) return names.front();
  if (!typed.empty() && names.empty()) return default_name_;
  if (names.size() > 1)
    throw usage_error("several DVMs are running: " + join(names, ", "), "choose one with --dvm NAME");
  std::string cause = is_in_job ? "no DVM is running in this allocation" : "no DVM is running";
  for (const std::string& name : names_in(State::died))
    cause += concat("; the head of ", name, " has died, and left its log in ", log_path(name));
  throw usage_error(cause, "start one with `muster start --dvm NAME`");
}

Error DvmDirectory::not_running(const std::string& name, State state) const {
  std::string cause = concat("no DVM named ", name, " is running");
  if (as_typed(name) == inherited_name_) cause += concat("; ", dvm_variable, " names it");
  if (state == State::cleared) cause += "; its stale files were cleared";
  if (state == State::died) cause += "; its head has died, and left its log in " + log_path(name);
  const auto others = running();
  return usage_error(cause, concat("start it with `muster start --dvm ", name, '`',
                                   others.empty() ? "" : ", or choose among: " + join(others, ", ")));
}

Descriptor DvmDirectory::try_to_lock(const std::string& name) {
  if (::mkdir(path_.c_str(), S_IRWXU) != 0 && errno != EEXIST) throw os_error("cannot make " + path_);
  open();
  Descriptor log(::openat(directory_.get(), (name + ".log").c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
  if (!log && directory_ && errno != ENOENT) throw os_error("cannot make " + log_path(name));
  return takes_lock(log) ? std::move(log) : Descriptor();
}

DvmDirectory::Claim DvmDirectory::claim(const std::string& name) {
  check_dvm_name(name);
  std::string earlier_log;
  const bool is_taken = std::ranges::count(fallbacks(), name, &FallbackSockets::name) > 0;
  for (int attempt = 0; attempt < lock_attempts && !is_taken; ++attempt) {
    Descriptor lock = try_to_lock(name);
    if (lock && is_empty(lock)) {
      remove_sockets(name);
      Descriptor control = listen_locally(short_path(name, control_socket), SOCK_STREAM);
      return {std::move(lock), listen_locally(short_path(name, job_socket), SOCK_STREAM), std::move(control),
              earlier_log};
    }
    if (lock) {
      earlier_log = put_log_aside(name);
    } else if (connect_locally(short_path(name, job_socket), SOCK_STREAM)) {
      break;
    } else {
      std::this_thread::sleep_for(lock_pause);
    }
  }
  throw usage_error(concat("a DVM named ", name, " is already running"),
                    concat("choose another name, or end it with `muster stop --dvm ", name, '`'));
}

std::string DvmDirectory::put_log_aside(const std::string& name) const {
  std::string aside = unused_name(log_path(name));
  if (::rename(log_path(name).c_str(), aside.c_str()) != 0) throw os_error("cannot rename " + log_path(name));
  return aside;
}

void DvmDirectory::remove_sockets(const std::string& name) const {
  for (const std::string_view suffix : {job_socket, control_socket}) ::unlink(concat(path_, '/', name, suffix).c_str());
}

void DvmDirectory::release(const std::string& name) const {
  remove_sockets(name);
  ::unlink(log_path(name).c_str());
  ::rmdir(path_.c_str());
}

DvmDirectory::State DvmDirectory::state_of(const std::string& name) const {
  const Descriptor log(::openat(directory_.get(), (name + ".log").c_str(), O_WRONLY | O_CLOEXEC));
  if (!log) return State::absent;
  if (!takes_lock(log)) return State::running;
  if (is_empty(log)) {
    release(name);
    return State::cleared;
  }
  remove_sockets(name);
  return State::died;
}

std::vector<std::string> DvmDirectory::names_in(State state) const {
  std::vector<std::string> names;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(path_, missing)) {
    if (entry.path().extension() == ".log") names.push_back(entry.path().stem());
  }
  std::erase_if(names, [&](const std::string& name) { return state_of(name) != state; });
  std::ranges::sort(names);
  return names;
}

}  // namespace muster::cli
