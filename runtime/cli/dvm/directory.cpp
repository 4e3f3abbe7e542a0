#include "runtime/cli/dvm/directory.hpp"

#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <filesystem>
#include <thread>

#include "framework/toolbox/words.hpp"
#include "runtime/cli/session/local_socket.hpp"

namespace muster::cli {

namespace {

constexpr std::size_t longest_dvm_name = 64;
/// Another command may hold a lock for a moment, to start, stop or clear a DVM.
constexpr int lock_attempts = 100;
constexpr std::chrono::milliseconds lock_pause(10);

void check_dvm_name(const std::string& name) {
  const auto is_allowed = [](unsigned char byte) {
    return std::isalnum(byte) != 0 || std::string_view("._-").find(static_cast<char>(byte)) != std::string::npos;
  };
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

}  // namespace

DvmDirectory::DvmDirectory(const Environment& environment)
    : path_(concat(temporary_folder(environment), "/muster-dvms-", ::geteuid())) {
  open();
}

void DvmDirectory::open() {
  directory_ = Descriptor(::open(path_.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat about {};
  if (!directory_ || ::fstat(directory_.get(), &about) != 0) return;
  if (!S_ISDIR(about.st_mode) || about.st_uid != ::geteuid() || (about.st_mode & (S_IRWXG | S_IRWXO)) != 0)
    throw Error(path_ + " is not a directory of this user's alone", "remove it, or set TMPDIR to another folder");
}

/// A socket's address is short, and TMPDIR may be long.
std::string DvmDirectory::socket_path(const std::string& name) const {
  return concat("/proc/self/fd/", directory_.get(), '/', name, ".socket");
}

DvmDirectory::Connected DvmDirectory::connect(const std::string& name) {
  if (name.empty()) {
    const auto names = running();
    if (names.size() == 1) return connect(names.front());
    if (names.empty()) throw usage_error("no DVM is running", "start one with `muster start --dvm NAME`");
    throw usage_error("several DVMs are running: " + join(names, ", "), "choose one with --dvm NAME");
  }
  check_dvm_name(name);
  for (int attempt = 0; attempt < lock_attempts; ++attempt) {
    if (Descriptor socket = connect_locally(socket_path(name), SOCK_STREAM)) return {name, std::move(socket)};
    const bool was_there = ::access(log_path(name).c_str(), F_OK) == 0;
    if (!is_running(name)) {
      const auto others = running();
      throw usage_error(concat("no DVM named ", name, " is running", was_there ? "; its stale files were cleared" : ""),
                        concat("start it with `muster start --dvm ", name, '`',
                               others.empty() ? "" : ", or choose among: " + join(others, ", ")));
    }
    std::this_thread::sleep_for(lock_pause);
  }
  throw Error(concat("DVM ", name, " does not answer"), "if it was started on another host, run this command there");
}

Descriptor DvmDirectory::try_to_lock(const std::string& name) {
  if (::mkdir(path_.c_str(), S_IRWXU) != 0 && errno != EEXIST) throw os_error("cannot make " + path_);
  open();
  Descriptor log(::openat(directory_.get(), (name + ".log").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!log && directory_ && errno != ENOENT) throw os_error("cannot make " + log_path(name));
  return takes_lock(log) ? std::move(log) : Descriptor();
}

DvmDirectory::Claim DvmDirectory::claim(const std::string& name) {
  check_dvm_name(name);
  for (int attempt = 0; attempt < lock_attempts; ++attempt) {
    if (Descriptor lock = try_to_lock(name)) {
      ::unlink(socket_path(name).c_str());
      if (::ftruncate(lock.get(), 0) != 0) throw os_error("cannot empty " + log_path(name));
      return {std::move(lock), listen_locally(socket_path(name), SOCK_STREAM)};
    }
    if (connect_locally(socket_path(name), SOCK_STREAM)) break;
    std::this_thread::sleep_for(lock_pause);
  }
  throw usage_error(concat("a DVM named ", name, " is already running"),
                    concat("choose another name, or end it with `muster stop --dvm ", name, '`'));
}

void DvmDirectory::release(const std::string& name) const {
  ::unlink(concat(path_, '/', name, ".socket").c_str());
  ::unlink(log_path(name).c_str());
  ::rmdir(path_.c_str());
}

bool DvmDirectory::is_running(const std::string& name) const {
  const Descriptor log(::openat(directory_.get(), (name + ".log").c_str(), O_WRONLY | O_CLOEXEC));
  if (!log) return false;
  if (!takes_lock(log)) return true;
  release(name);
  return false;
}

bool DvmDirectory::is_locked(const Descriptor& log) { return log && ::flock(log.get(), LOCK_SH | LOCK_NB) != 0; }

std::vector<std::string> DvmDirectory::running() const {
  std::vector<std::string> names;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(path_, missing)) {
    if (entry.path().extension() == ".log") names.push_back(entry.path().stem());
  }
  std::erase_if(names, [this](const std::string& name) { return !is_running(name); });
  std::ranges::sort(names);
  return names;
}

}  // namespace muster::cli
