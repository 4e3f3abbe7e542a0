#include "framework/os/system_errors.hpp"

#include <sys/resource.h>

#include <algorithm>

namespace muster {

namespace {

/// `unit` is the bytes that `ulimit` counts as one.
Error naming_limit(const Error& error, int resource, char option, rlim_t unit, const char* otherwise) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  const auto value = limit.rlim_cur == RLIM_INFINITY ? "unlimited" : concat(limit.rlim_cur / unit);
  return Error(concat(error.cause(), " (`ulimit -", option, "` is ", value, ')'),
               concat("raise that limit, or ", otherwise), error.status())
      .at(error.place());
}

}  // namespace

bool stems_from(const Error& error, std::initializer_list<int> numbers) {
  return std::ranges::any_of(
      numbers, [&](int number) { return error.cause().ends_with(std::generic_category().message(number)); });
}

Error with_limit_named(const Error& error) {
  if (stems_from(error, {EMFILE})) return naming_limit(error, RLIMIT_NOFILE, 'n', 1, "run fewer ranks on this host");
  if (stems_from(error, {EAGAIN})) return naming_limit(error, RLIMIT_NPROC, 'u', 1, "the cgroup's pids.max");
  if (stems_from(error, {ENOMEM})) return naming_limit(error, RLIMIT_AS, 'v', 1024, "free memory on this host");
  return error;
}

}  // namespace muster
