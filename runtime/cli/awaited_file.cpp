#include "runtime/cli/awaited_file.hpp"

#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <climits>
#include <muster/descriptor.hpp>
#include <sstream>
#include <thread>

#include "framework/toolbox/system_files.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::cli {

namespace {

// The system calls that reach a file server, by what their first arguments are.
constexpr std::array calls_on_descriptor{SYS_read,  SYS_pread64, SYS_write, SYS_writev, SYS_getdents64, SYS_ftruncate,
                                         SYS_fstat, SYS_ioctl,   SYS_flock, SYS_fcntl,  SYS_close};
constexpr std::array calls_on_folder_and_path{SYS_openat,     SYS_statx,    SYS_faccessat, SYS_linkat,
#ifdef SYS_newfstatat
                                              SYS_newfstatat,
#endif
                                              SYS_mkdirat,    SYS_unlinkat, SYS_readlinkat};
constexpr std::array calls_on_path{
#ifdef SYS_access
    SYS_access, SYS_open,   SYS_stat,  SYS_lstat, SYS_mkdir, SYS_rmdir, SYS_link, SYS_unlink, SYS_readlink,
#endif
    SYS_chdir,  SYS_execve, SYS_statfs};

std::string target_of(const std::string& link) {
  std::array<char, PATH_MAX> target{};
  return ::readlink(link.c_str(), target.data(), target.size() - 1) > 0 ? target.data() : "";
}

std::string file_of(pid_t process, int descriptor) {
  const std::string path = target_of(concat("/proc/", process, "/fd/", descriptor));
  return path.starts_with('/') && !path.starts_with("/dev/") ? path : "";
}

std::string text_at(pid_t process, std::uint64_t address) {
  const Descriptor memory(::open(concat("/proc/", process, "/mem").c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, PATH_MAX> text{};
  return ::pread(memory.get(), text.data(), text.size() - 1, static_cast<off_t>(address)) > 0 ? text.data() : "";
}

std::string path_from(pid_t process, int folder, std::uint64_t address) {
  std::string path = text_at(process, address);
  if (path.starts_with('/')) return path;
  const std::string start =
      folder == AT_FDCWD ? target_of(concat("/proc/", process, "/cwd")) : file_of(process, folder);
  return path.empty() ? start : concat(start, '/', path);
}

/// The kernel names the call only while the process sleeps in it. A process that waits for a file server wakes for a
/// moment whenever another waiter leaves the queue, so this tries again.
std::string system_call_of(pid_t process) {
  std::string call;
  for (int tries = 0; tries < 100; ++tries) {
    call = contents_of(concat("/proc/", process, "/syscall")).value_or("");
    if (!call.starts_with("running")) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return call;
}

}  // namespace

std::string awaited_file(pid_t process) {
  std::istringstream words(system_call_of(process));
  int call = 0;
  std::uint64_t first = 0;
  std::uint64_t second = 0;
  if (!(words >> call >> std::hex >> first >> second)) return {};
  if (std::ranges::count(calls_on_descriptor, call) > 0) return file_of(process, static_cast<int>(first));
  if (std::ranges::count(calls_on_folder_and_path, call) > 0)
    return path_from(process, static_cast<int>(first), second);
  if (std::ranges::count(calls_on_path, call) > 0) return path_from(process, AT_FDCWD, first);
  return {};
}

std::string path_behind(int descriptor) { return target_of(concat("/proc/self/fd/", descriptor)); }

std::string file_behind(int descriptor) {
  const bool is_fifo = ::fcntl(descriptor, F_GETPIPE_SZ) >= 0;
  return is_fifo ? "" : file_of(::getpid(), descriptor);
}

Error while_waiting_for(const std::string& file, const Error& why) {
  if (file.empty()) return why;
  return Error(concat(why.cause(), " while waiting for ", in_quotes(file)), "check that its file server answers",
               why.status());
}

}  // namespace muster::cli
