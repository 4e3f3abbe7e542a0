#include "framework/os/system_errors.hpp"

#include <sys/resource.h>

#include <algorithm>

namespace muster {

namespace {

/// `unit` is the bytes that `ulimit` counts as one.
std::string limit_of(int resource, char option, rlim_t unit = 1) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  return concat("`ulimit -", option, "` is ",
                limit.rlim_cur == RLIM_INFINITY ? "unlimited" : concat(limit.rlim_cur / unit));
}

Error naming(const Error& error, const std::string& limit, const char* otherwise) {
  return error.reworded(concat(error.cause(), " (", limit, ')'), concat("raise that limit, or ", otherwise));
}

}  // namespace

// This compares the text, since the os_error() that is compiled into a released plugin does not keep the number.
bool stems_from(const Error& error, std::initializer_list<int> numbers) {
  return std::ranges::any_of(
      numbers, [&](int number) { return error.cause().ends_with(std::generic_category().message(number)); });
}

Error with_limit_named(const Error& error) {
  if (stems_from(error, {EMFILE})) return naming(error, limit_of(RLIMIT_NOFILE, 'n'), "run fewer ranks on this host");
  if (!stems_from(error, {EAGAIN, ENOMEM})) return error;
  const std::string memory = limit_of(RLIMIT_AS, 'v', 1024);
  if (stems_from(error, {ENOMEM})) return naming(error, memory, "free memory on this host");
  // A thread that gets no stack fails with the same number.
  const std::string either = memory.ends_with("unlimited") ? "" : concat(", and ", memory);
  return naming(error, limit_of(RLIMIT_NPROC, 'u') + either, "the cgroup's pids.max");
}

}  // namespace muster
