#include "runtime/cli/dvm/fallback_sockets.hpp"

#include <sys/socket.h>

#include "framework/toolbox/words.hpp"
#include "runtime/cli/awaited_file.hpp"
#include "runtime/cli/session/local_socket.hpp"

namespace muster::cli {

namespace {

constexpr std::string_view jobs_suffix = ".jobs";

/// After this prefix a name has the log's descriptor, a random number, and for the jobs' socket `jobs_suffix`.
std::string prefix_of_fallbacks(const std::string& directory) {
  return concat("muster-dvm.", ::geteuid(), '.', std::hash<std::string>()(directory), '.');
}

}  // namespace

std::array<Descriptor, 2> open_fallback_sockets(const std::string& directory, const Descriptor& log,
                                                std::uint64_t random) {
  const std::string address = concat('\0', prefix_of_fallbacks(directory), log.get(), '.', random);
  return {listen_locally(concat(address, jobs_suffix), SOCK_STREAM), listen_locally(address, SOCK_STREAM)};
}

std::vector<FallbackSockets> fallback_sockets_in(const std::string& directory) {
  std::vector<FallbackSockets> all;
  for (const OwnListener& listener : own_listeners(prefix_of_fallbacks(directory), 2)) {
    const std::string path = concat("/proc/", listener.process, "/fd/", listener.parts[0]);
    Descriptor log(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!log) continue;
    const std::string file = path_behind(log.get());
    const auto start = file.rfind('/') + 1;
    all.push_back({file.substr(start, file.rfind(".log") - start), concat(listener.address, jobs_suffix),
                   listener.address, std::move(log)});
  }
  return all;
}

}  // namespace muster::cli
