#include "runtime/cli/session/dvm_head.hpp"

#include <sys/file.h>
#include <sys/stat.h>

#include "runtime/cli/awaited_file.hpp"

namespace muster::cli {

namespace {

bool is_locked(const Descriptor& log) {
  if (::flock(log.get(), LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK;
  ::flock(log.get(), LOCK_UN);
  return false;
}

bool has_name(const Descriptor& file) {
  struct stat about {};
  return ::fstat(file.get(), &about) == 0 && about.st_nlink > 0;
}

/// If the log's last message blames a plugin: "; " and the line that does so. Otherwise empty.
std::string blame_in(const Descriptor& log) {
  constexpr off_t longest = 4096;
  struct stat about {};
  if (::fstat(log.get(), &about) != 0) return {};
  std::string tail(longest, '\0');
  tail.resize(
      std::max<ssize_t>(0, ::pread(log.get(), tail.data(), longest, std::max<off_t>(0, about.st_size - longest))));
  // The other lines of a message are indented.
  const auto start = tail.find(DvmHead::blame_mark, tail.rfind("\nmuster: ") + 1);
  return start == std::string::npos ? "" : concat("; ", tail.substr(start, tail.find('\n', start) - start));
}

}  // namespace

Error DvmHead::stuck(const Error& why, pid_t head) const {
  // Until a new head calls listen() itself, its socket gives the pid of the `muster start` that made it.
  const bool knows_pid = head > 0 && head != ::getpid();
  return Error(concat(why.cause(), "; the head of DVM ", files_.name, " does not answer", blame_in(files_.log)),
               concat("its log is ", path_behind(files_.log.get()),
                      knows_pid ? concat("; `kill -9 ", head, "` ends the DVM with all its jobs") : ""),
               why.status());
}

void DvmHead::when_gone(const std::function<void(const std::optional<Error>&)>& callback) {
  if (is_locked(files_.log)) {
    next_look_ = loop_.after(std::chrono::milliseconds(2), [this, callback] { when_gone(callback); });
  } else if (has_name(files_.log)) {
    callback(Error(concat("the DVM's head has gone away, and left its log in ", path_behind(files_.log.get()),
                          blame_in(files_.log)),
                   "start the DVM again with `muster start`"));
  } else {
    callback(std::nullopt);
  }
}

}  // namespace muster::cli
