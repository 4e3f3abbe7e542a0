// Local connections to a child process, such as those with which the pmi components serve their ranks.
#pragma once

#include <sys/socket.h>

#include <array>
#include <muster/descriptor.hpp>
#include <string_view>
#include <utility>

namespace muster {

/// The remedy for a daemon that has no descriptor left for a rank.
inline constexpr const char* more_descriptors = "raise `ulimit -Hn`, or put fewer ranks on this host";

/// Both ends block, and close on exec. A failure throws an Error with the purpose and the remedy.
inline std::pair<Descriptor, Descriptor> socket_pair_for(std::string_view purpose,
                                                         const char* remedy = "raise `ulimit -n`",
                                                         int type = SOCK_STREAM) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    const int number = errno;
    throw Error(os_error(concat("cannot open a socket for ", purpose), number).cause(), remedy);
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace muster
